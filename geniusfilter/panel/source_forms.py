"""Forms for sources. A submitted password, header or token is never rendered again."""

import re
from typing import Any
from urllib.parse import quote

from django import forms
from typing_extensions import override

from geniusfilter.ingest.models import Source, validate_headers
from geniusfilter.ingest.sources.lifecycle import CREDENTIAL_OPTIONS
from geniusfilter.ingest.sources.source_resolver import strip_credentials
from geniusfilter.utils import limits

CRAWL_FIELDS = ("include", "exclude", "max_pages", "max_depth", "delay", "render", "trusted_hosts")
CRAWLED_KINDS = (
    Source.Kind.SITE,
    Source.Kind.SITEMAP,
    Source.Kind.FEED,
    Source.Kind.BOOKMARKS,
    Source.Kind.URLS,
)
_SECRET_OPTIONS = ("password", "headers", "secret_query")
_QUERY_PATTERN = re.compile(r"[^\s&#=?]+=[^\s&#]+(&[^\s&#=?]+=[^\s&#]+)*")


class UploadField(forms.FileField):
    """Cleans to a (file name, content) tuple."""

    def clean(self, data: Any, initial: Any = None) -> tuple[str, bytes] | None:
        file = super().clean(data, initial)
        if file and file.size > limits.MAX_LIST_BYTES:
            raise forms.ValidationError(
                f"The file is over {limits.MAX_LIST_BYTES // limits.MB} MB. Split it."
            )
        return file and (file.name, file.read())


class SecretTextarea(forms.Textarea):
    @override
    def format_value(self, value: Any) -> None:
        return None


class RedactedUrlInput(forms.TextInput):
    @override
    def format_value(self, value: Any) -> str | None:
        return value and strip_credentials(value)


class SourceOptionsForm(forms.ModelForm):
    """Only validates. `ingest.sources.lifecycle` saves the source."""

    username = forms.CharField(
        required=False, max_length=200, widget=forms.TextInput({"autocomplete": "off"})
    )
    password = forms.CharField(
        required=False, max_length=500, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    headers = forms.CharField(
        required=False,
        validators=[validate_headers],
        widget=SecretTextarea({"rows": 2}),
        help_text="Such as Authorization: Bearer …, one a line.",
    )
    secret_query = forms.CharField(
        label="Token for the address",
        required=False,
        max_length=limits.MAX_URL_LENGTH,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Such as access_token=…, if the site expects it after the ? of its addresses.",
    )

    class Meta:
        model = Source
        fields = ("name", "refresh_hours", *CRAWL_FIELDS)
        widgets = {
            "include": forms.Textarea({"rows": 2}),
            "exclude": forms.Textarea({"rows": 2}),
            "trusted_hosts": forms.Textarea({"rows": 2}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["render"].required = False

    @property
    def crawl_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in CRAWL_FIELDS]

    @property
    def credential_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in CREDENTIAL_OPTIONS]

    def clean_secret_query(self) -> str:
        secret_query = self.cleaned_data["secret_query"].removeprefix("?")
        if secret_query and not _QUERY_PATTERN.fullmatch(secret_query):
            raise forms.ValidationError("Write it as name=value, such as access_token=….")
        return quote(secret_query, safe="%&=/+:,;@!$'()*")

    def get_changed_options(self) -> dict[str, Any]:
        """Return the changed values. An empty password, header or token keeps the stored one."""
        names = (*self.Meta.fields, *CREDENTIAL_OPTIONS)
        changed = {name: self.cleaned_data[name] for name in self.changed_data if name in names}
        return {
            name: value
            for name, value in changed.items()
            if value or name not in (*_SECRET_OPTIONS, "render")
        }


class NewSourceForm(SourceOptionsForm):
    location = forms.CharField(
        label="Web address",
        required=False,
        widget=RedactedUrlInput({"placeholder": "https://www.example.org/", "autofocus": True}),
        help_text="A site, or a part of one, to crawl; a sitemap; or an RSS or Atom feed.",
    )
    file = UploadField(
        label="Or a file",
        required=False,
        help_text="Browser bookmarks, a list of addresses (text or CSV), JSON Lines, or a single document.",
    )
    path = forms.CharField(
        label="Or a folder on the server",
        required=False,
        help_text="Everyone who can search can read its documents, spreadsheets, e-mails and scans, "
        "and see the names of its other files.",
    )

    def __init__(self, *args: Any, is_superuser: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].required = False
        self.fields["name"].help_text = "Empty: named after its address or file."
        # A path would let its user read any file of the server.
        if not is_superuser:
            del self.fields["path"]

    def clean_location(self) -> str:
        """Return a URL with a scheme, so that the value cannot be resolved as a server path."""
        location = self.cleaned_data["location"]
        if location.startswith(("/", "~", ".")):
            raise forms.ValidationError("This is a path on the server, and not a web address.")
        return location if "://" in location or not location else f"https://{location}"

    def has_hidden_credentials(self) -> bool:
        """Return True if the submitted URL had credentials, which the form does not render again."""
        location = self.data.get("location", "")
        return bool(strip_credentials(location) != location)

    def clean(self) -> None:
        filled_fields = [name for name in ("location", "file", "path") if self.cleaned_data.get(name)]
        if len(filled_fields) != 1 and not self.errors:
            raise forms.ValidationError(
                "Give one thing to add: a web address or a file."
                if not filled_fields
                else "Add one source at a time."
            )


class EditSourceForm(SourceOptionsForm):
    """`location` is not editable, because the stored credentials would be sent to the new URL."""

    forget = forms.BooleanField(label="Forget the stored credentials", required=False)
    file = UploadField(
        label="Replace the file",
        required=False,
        help_text="A new version of the upload. Its pages keep their topics and reading times.",
    )

    def __init__(self, data: Any, files: Any, instance: Source) -> None:
        super().__init__(data, files, instance=instance, initial={"username": instance.username})
        is_unused_by_names = {
            CRAWL_FIELDS: instance.kind not in CRAWLED_KINDS,
            CREDENTIAL_OPTIONS: not instance.is_remote,
            ("file",): bool(instance.location) or instance.kind == Source.Kind.PUSH,
            ("forget",): not instance.has_credentials,
            ("refresh_hours",): instance.kind == Source.Kind.PUSH,
        }
        for name in (name for names, is_unused in is_unused_by_names.items() if is_unused for name in names):
            del self.fields[name]

    def get_changed_options(self) -> dict[str, Any]:
        return super().get_changed_options() | (
            dict.fromkeys(CREDENTIAL_OPTIONS, "") if self.cleaned_data.get("forget") else {}
        )

"""Forms for the log settings and the intent analysis."""

from pathlib import Path
from typing import Any

from django import forms

from geniusfilter.panel.forms import CompactNumberInput
from tracker.access_logs.models import MAX_GROUPS, IntentAnalysis, LogSettings


class LogSettingsForm(forms.ModelForm):
    class Meta:
        model = LogSettings
        exclude = ()  # noqa: DJ006
        widgets = {
            "log_paths": forms.Textarea({"rows": 2}),
            **dict.fromkeys(("log_minutes", "network_seconds"), CompactNumberInput),
            **dict.fromkeys(("outliers", "granularity", "similarity"), forms.RadioSelect),
        }

    def __init__(self, *args: Any, is_superuser: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A path would let its user read any file of the server.
        if not is_superuser:
            del self.fields["log_paths"]

    def clean_log_paths(self) -> str:
        paths = list(filter(None, map(str.strip, self.cleaned_data["log_paths"].splitlines())))
        for path in paths:
            if not Path(path).is_absolute():
                raise forms.ValidationError(f"“{path}” is not a full path like /var/log/nginx/access.log.")
        return "\n".join(paths)


class IntentsForm(forms.Form):
    source = forms.ChoiceField(label="Sessions from", choices=IntentAnalysis.Source)
    groups = forms.IntegerField(
        label="Number of groups",
        required=False,
        min_value=1,
        max_value=MAX_GROUPS,
        widget=forms.NumberInput({"placeholder": "automatic"}),
    )

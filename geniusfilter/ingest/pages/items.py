"""The input of `PageWriter`: a source entry, and the content that was read for it."""

from dataclasses import dataclass, field

from clustering.models import Page
from geniusfilter.ingest.models import Source, SourceEntry, SourceFile
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.parsers.types import ExtractedContent, sanitize_text
from geniusfilter.ingest.reasons import SkipError
from geniusfilter.utils import limits, url_normalization

# Each batch is one transaction, so these limit how long other writers wait.
BATCH_SIZE = 250
MAX_BATCH_BYTES = 4 * limits.MB


@dataclass
class IngestItem:
    """A processed entry. `content` is None if the entry is unchanged, skipped or not a page."""

    entry: SourceEntry
    content: ExtractedContent | None = None
    file: SourceFile | None = None
    # The final URL, if `entry.url` redirects.
    redirected_to: str = ""
    # True if `content` is only the file's name, and `entry` has the reason for that.
    is_name_only: bool = False
    # True once `content` is stored as a `PendingUpdate`.
    is_pending: bool = False
    # The URL and key of the page, after redirects.
    url: str = field(init=False)
    key: str = field(init=False)

    def __post_init__(self) -> None:
        self.url = self.redirected_to or self.entry.url
        self.key = compute_url_key(self.url) if self.redirected_to else self.entry.key

    @classmethod
    def from_skip(cls, entry: SourceEntry, skip: SkipError) -> "IngestItem":
        entry.reason, entry.detail = skip.reason, sanitize_text(skip.detail)
        entry.clear_validators()
        return cls(entry)

    def get_content(self) -> ExtractedContent:
        """Return `content`, which must not be None."""
        assert self.content
        return self.content

    def get_size(self) -> int:
        """Return the approximate number of bytes to write."""
        file_size = len(self.file.content) if self.file else 0
        return file_size + (len(self.content.text) + len(self.content.html) if self.content else 0)


def make_entry(source: Source, url: str, **fields: object) -> SourceEntry:
    """Return an unsaved entry for `url`, which must be cleaned."""
    origin = url_normalization.get_origin(url)
    return SourceEntry(source_id=source.pk, key=compute_url_key(url), url=url, origin=origin, **fields)


def make_invalid_item(source: Source, text: str, skip: SkipError, index: int = 0) -> IngestItem:
    """Return a skipped item for input without a usable URL. `index` distinguishes equal values of `text`."""
    text = sanitize_text(text[: limits.MAX_URL_LENGTH])
    entry = SourceEntry(source_id=source.pk, key=Page.compute_key(f"{index} {text}"), url=text)
    return IngestItem.from_skip(entry, skip)

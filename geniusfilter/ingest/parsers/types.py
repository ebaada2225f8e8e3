"""The input and output types of the parsers, and the text functions that normalize their fields."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from urllib.parse import unquote

import brotli

from geniusfilter.ingest import robots
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.url_normalization import FILES_ROOT, infer_title

# The digest of a shorter text includes the title: such text alone does not identify a duplicate.
_MIN_DISTINCTIVE_TEXT_LENGTH = 300
_MAX_FALLBACK_TITLE_LENGTH = 80
# Text with longer space-delimited tokens on average is in a script without word spacing.
_MAX_MEAN_WORD_LENGTH = 15


class ShellLevel(Enum):
    """How much of an HTML page's content is missing until its scripts run."""

    NONE = auto()
    PARTIAL = auto()
    # It has no text, or only placeholders.
    EMPTY = auto()


@dataclass(frozen=True)
class RawDocument:
    """Parser input: the file at `path`, or else `data`."""

    url: str
    size: int
    path: str = ""
    data: bytes = b""
    content_type: str = ""
    # Tesseract's language codes, joined by "+". If this is empty, scans are only detected.
    ocr_languages: str = ""
    # The number of e-mails that enclose this attachment.
    nesting_depth: int = 0


@dataclass
class ExtractedContent:
    """A page's content, truncated and sanitized for storage. `text` has one line per block.

    Fields are copied by name to and from `Page` and `PendingUpdate`, so they must match those models.
    """

    title: str
    text: str
    kind: str = "text"
    headings: str = ""
    # See `sections.encode_outline`.
    outline: str = ""
    # See `site_links.encode_site_links`.
    site_links: str = ""
    language: str = ""
    # The ratio of characters in `text` that are inside links.
    link_share: float = 0
    # Brotli-compressed UTF-8.
    html: bytes = b""
    # See `Page.robots_directives`.
    robots_directives: str = ""
    # The word count of `text`.
    words: int = field(init=False)
    # A checksum that changes with any indexed field.
    version: str = field(init=False)
    # A checksum that duplicates share.
    digest: str = field(init=False)
    is_truncated: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_truncated = len(self.text) > limits.MAX_TEXT_LENGTH
        self.text = sanitize_text(self.text[: limits.MAX_TEXT_LENGTH])
        self.headings = sanitize_text(self.headings[: limits.MAX_TEXT_LENGTH])
        self.outline = sanitize_text(self.outline)
        title = collapse_whitespace(sanitize_text(self.title))[: limits.MAX_TITLE_LENGTH]
        self.title = title or _extract_title(self.text)
        if not self.title:
            raise SkipError(Reason.EMPTY)
        self.words = count_words(self.text)
        is_distinctive = len(self.text) >= _MIN_DISTINCTIVE_TEXT_LENGTH
        self.digest = compute_checksum(self.text if is_distinctive else f"{self.title}\n{self.text}")
        self.version = compute_checksum(
            "\0".join(
                (
                    self.digest,
                    self.title,
                    self.headings,
                    self.outline,
                    self.site_links,
                    self.language,
                    self.kind,
                )
            )
            + self.robots_directives
        )

    def add_directives(self, directives: set[str]) -> "ExtractedContent":
        """Return the content with those of the robots `directives` that restrict how it is displayed."""
        if not (directives := directives & {robots.NOARCHIVE, robots.NOSNIPPET}):
            return self
        directives |= set(self.robots_directives.split())
        content = replace(self, robots_directives=" ".join(sorted(directives)))
        content.is_truncated = self.is_truncated
        return content


@dataclass
class ParseResult:
    """Parser output: a page's content, a listing's links, or the error that skips the document."""

    content: ExtractedContent | None = None
    skip_error: SkipError | None = None
    links: list[str] = field(default_factory=list)
    # The images and style sheets of a local file.
    asset_urls: list[str] = field(default_factory=list)
    # "sitemap", "feed", "index" (a sitemap index), or "" for any other document.
    listing_kind: str = ""
    has_password_field: bool = False
    # The target of a crawled page's `rel=canonical` link.
    canonical_url: str = ""
    # None unless it is a crawled HTML page.
    shell_level: ShellLevel | None = None
    # The bytes of a local file or a PDF, Brotli-compressed, unless `content.html` already holds them.
    compressed_file: bytes = b""
    media_type: str = ""
    # For a PDF that is skipped as having no text: its name and its pages.
    name_content: ExtractedContent | None = None
    # True if the document is or contains a scan that was not recognized.
    needs_ocr: bool = False
    # The time of the last save, of creation or of sending, by the document's metadata.
    modified_at: datetime | None = None


def build_name_content(url: str, kind: str, html: bytes = b"") -> ExtractedContent:
    """Return the content of a file that is indexed by its name only. Its text is its path."""
    path = url.removeprefix(FILES_ROOT) if url.startswith(FILES_ROOT) else url.partition("://")[2]
    return ExtractedContent(
        infer_title(url), collapse_whitespace(unquote(path).replace("/", " / ")), kind, html=html
    )


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def normalize_lines(text: str) -> str:
    """Collapse the whitespace in each line of `text`, and drop empty lines."""
    return "\n".join(filter(None, map(collapse_whitespace, text.splitlines())))


def count_words(normalized_text: str) -> int:
    """Count space-delimited words. In a script without word spacing, two characters count as one word."""
    length = len(normalized_text)
    token_count = normalized_text.count(" ") + normalized_text.count("\n") + 1 if length else 0
    is_unspaced = length > _MAX_MEAN_WORD_LENGTH * token_count and not normalized_text.isascii()
    return length // 2 if is_unspaced else token_count


def sanitize_text(text: str) -> str:
    """Replace NUL characters, which PostgreSQL rejects, and lone surrogates, which every database does."""
    text = text.replace("\0", " ")
    return text if text.isascii() else text.encode(errors="replace").decode()


def compute_checksum(data: str | bytes) -> str:
    return hashlib.sha256(data.encode(errors="replace") if isinstance(data, str) else data).hexdigest()[:32]


def compress_bytes(data: bytes) -> bytes:
    return brotli.compress(data, quality=0)


def decompress_bytes(data: bytes | memoryview) -> bytes:
    return brotli.decompress(bytes(data))


def _extract_title(text: str) -> str:
    """Return the first line of `text`, truncated at a word boundary."""
    line = text[: _MAX_FALLBACK_TITLE_LENGTH + 1].strip().partition("\n")[0]
    return line if len(line) <= _MAX_FALLBACK_TITLE_LENGTH else line.rsplit(" ", 1)[0] + "…"

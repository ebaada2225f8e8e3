"""The status of a source entry: why a URL or file did or did not become a page."""

from enum import StrEnum
from typing import Self

ENCRYPTED_DETAIL = "it has a password"


class Reason(StrEnum):
    """The values are stored in `SourceEntry.reason` and appear in `--json` output. Screens show `label`."""

    label: str

    def __new__(cls, value: str, label: str = "") -> Self:
        reason = str.__new__(cls, value)
        reason._value_, reason.label = value, label
        return reason

    NEW = "new", "not looked at yet"
    OK = "ok", "taken in"
    LISTING = "listing", "read as a list of links"
    ASSET = "asset", "image or style sheet of a page"

    DUPLICATE = "duplicate", "same text as another page"
    ALIAS = "alias", "another address of a page"
    REPEATED = "repeated", "listed twice"
    EMPTY = "empty", "no text"
    UNSUPPORTED = "unsupported", "not a supported format"
    NEEDS_OCR = "needs_ocr", "scan or picture that needs OCR"
    NO_TEXT = "no_text", "picture or document without text"
    BROKEN = "broken", "could not be read"
    TOO_BIG = "too_big", "too big"
    BAD_ADDRESS = "bad_address", "not a web address"
    NOINDEX = "noindex", "marked noindex"
    FORWARDS = "forwards", "only forwards to another page"

    HIDDEN_FILE = "hidden_file", "hidden file or folder"
    SECRET_FILE = "secret_file", "may hold keys or passwords"
    OUTSIDE = "outside", "link that leaves the folder"
    BAD_NAME = "bad_name", "file name is not valid text"
    PAGE_SOURCE = "page_source", "source text of an HTML page"

    NOT_RENDERED = "not_rendered", "scripts add its text, and it was not rendered"
    ROBOTS = "robots", "forbidden by robots.txt"
    EXCLUDED = "excluded", "outside the included addresses"
    TOO_DEEP = "too_deep", "beyond the depth limit"
    PAGE_LIMIT = "page_limit", "beyond the page limit"
    TRAP = "trap", "endless series of addresses"
    PRIVATE = "private", "private address"
    LOGIN = "login", "login wall"
    DENIED = "denied", "access denied"
    REDIRECT_LOOP = "redirect_loop", "redirect loop"
    MOVED = "moved", "redirects elsewhere"
    UNREACHABLE = "unreachable", "unreachable"
    PLACEHOLDER = "placeholder", "replaced by a notice, as in an outage"
    NOT_FOUND = "not_found", "not found"
    GONE = "gone", "gone"


# The entry's page has the text that was last read for the entry.
INGESTED_REASONS = (Reason.OK, Reason.DUPLICATE)
# The file exists, but its content is not searchable. Its page, if any, has only its name or an earlier text.
UNREAD_REASONS = (Reason.UNSUPPORTED, Reason.NEEDS_OCR, Reason.NO_TEXT, Reason.BROKEN, Reason.TOO_BIG)
# Neither a page nor a skipped item, so reports leave it out.
UNCOUNTED_REASONS = frozenset({Reason.NEW, Reason.LISTING, Reason.ASSET})
# An explicit signal that removes the page at once. Any other failure may be transient.
REMOVAL_REASONS = frozenset(
    {
        Reason.GONE,
        Reason.NOINDEX,
        Reason.FORWARDS,
        Reason.EXCLUDED,
        Reason.OUTSIDE,
        Reason.HIDDEN_FILE,
        Reason.SECRET_FILE,
    }
)
# The page appears to be deleted. `page_removal` decides whether this is an outage.
MISSING_REASONS = frozenset({Reason.NOT_FOUND, Reason.MOVED, Reason.ROBOTS, Reason.EMPTY})
# The request returned no document.
FETCH_FAILURE_REASONS = frozenset(
    {
        Reason.UNREACHABLE,
        Reason.PLACEHOLDER,
        Reason.NOT_FOUND,
        Reason.GONE,
        Reason.DENIED,
        Reason.LOGIN,
        Reason.REDIRECT_LOOP,
        Reason.PRIVATE,
        Reason.ROBOTS,
    }
)


class SkipError(Exception):
    """Skips one URL or file for `reason`. The sync continues."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

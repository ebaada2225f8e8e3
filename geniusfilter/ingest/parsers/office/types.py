"""The input of the conversion by anydoc."""

from dataclasses import dataclass, field

from geniusfilter.ingest.parsers.conversion import Metadata
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits

# The text of a paragraph that is inserted before each slide, since anydoc does not report slide boundaries.
SLIDE_MARKER = "geniusfilter-slide-boundary"


def check_paragraph_count(count: int) -> None:
    """Raise `SkipError` if converting `count` paragraphs or cells would take too much time and memory."""
    if count > limits.MAX_PARAGRAPHS:
        raise SkipError(Reason.TOO_BIG, f"it has over {limits.MAX_PARAGRAPHS:,} paragraphs or cells")


@dataclass
class PreparedDocument:
    # The file, possibly with modified parts.
    data: bytes
    metadata: Metadata = field(default_factory=Metadata)
    # Text that anydoc does not return.
    extra_lines: list[str] = field(default_factory=list)
    # The name of the first visible sheet. anydoc omits it if there is no other.
    sheet_name: str = ""

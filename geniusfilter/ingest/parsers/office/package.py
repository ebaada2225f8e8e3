"""Size-limited access to the parts of a ZIP-based document."""

import io
import re
import zipfile
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from geniusfilter.ingest.parsers.conversion import Metadata
from geniusfilter.ingest.parsers.office.types import check_paragraph_count
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.dates import parse_timestamp

_MEDIA_PART_PATTERN = re.compile(
    r"\.(png|jpe?g|gif|bmp|tiff?|webp|[ew]mf|wdp|mp[34]|m4[av]|mov|wm[av]|wav|avi)$"
)
_DATE_PATHS = ("modified", "date", "meta[@property='dcterms:modified']", "created", "creation-date")


class Package:
    def __init__(self, data: bytes) -> None:
        """Raise `SkipError` if the declared sizes in `data` exceed a limit."""
        self._data = data
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        sizes = {member.filename: member.file_size for member in self._archive.infolist()}
        markup_size = sum(
            size for name, size in sizes.items() if not _MEDIA_PART_PATTERN.search(name.lower())
        )
        for size, max_size in (
            (markup_size, limits.MAX_DOCUMENT_BYTES),
            (sum(sizes.values()), limits.MAX_UNPACKED_ARCHIVE_BYTES),
        ):
            if size > max_size:
                raise SkipError(Reason.TOO_BIG, f"it unpacks to over {max_size // limits.MB} MB")
        if len(sizes) > limits.MAX_ARCHIVE_PARTS:
            raise SkipError(Reason.TOO_BIG, f"it has over {limits.MAX_ARCHIVE_PARTS:,} parts")
        self._names = sizes.keys()

    def check_markup_size(self) -> None:
        """Raise `SkipError` if the XML parts together have too many tags or paragraphs."""
        tag_count = paragraph_count = 0
        for markup in map(self.read_part, self.find_parts(r"(?i).*\.(xml|x?html?|rels|opf)")):
            tag_count += markup.count(b"<")
            paragraph_count += markup.count(b":p>") + markup.count(b"</p>")
        if tag_count > limits.MAX_XML_TAGS:
            raise SkipError(Reason.TOO_BIG, f"it has over {limits.MAX_XML_TAGS:,} XML tags")
        # A paragraph without attributes matches with both of its tags.
        check_paragraph_count(paragraph_count // 2)

    def find_parts(self, pattern: str) -> list[str]:
        """Return the part names that match the regular expression `pattern`, in natural order."""
        return sorted(filter(re.compile(pattern).fullmatch, self._names), key=lambda name: (len(name), name))

    def read_part(self, name: str) -> bytes:
        """Return the content of the part `name`, or b"" if there is none."""
        if name not in self._names:
            return b""
        with self._archive.open(name) as file:
            # Without a size, `read` would inflate all data at once, whatever size was declared.
            return file.read(self._archive.getinfo(name).file_size)

    def parse_part(self, name: str) -> Element:
        """Return the root of the XML part `name`, or an empty element if it is missing or malformed."""
        markup = self.read_part(name)
        try:
            # Expat loads no external entity, and limits the expansion of internal ones.
            return Element("") if b"<!ENTITY" in markup else ElementTree.fromstring(markup)
        except (ElementTree.ParseError, LookupError, ValueError):
            return Element("")

    def replace_parts(self, contents: dict[str, bytes]) -> bytes:
        """Return the document with the parts in `contents` replaced."""
        if not contents:
            return self._data
        output = io.BytesIO(self._data)
        with zipfile.ZipFile(output, "a") as archive:
            # Dropping the directory entries and appending avoids inflating the other parts.
            archive.filelist = [member for member in archive.filelist if member.filename not in contents]
            for name, content in contents.items():
                archive.NameToInfo.pop(name, None)
                archive.writestr(name, content)
        return output.getvalue()


def get_local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def get_attribute(element: Element, local_name: str) -> str:
    """Return the attribute of `element` with `local_name` in any namespace, or ""."""
    return next((value for name, value in element.items() if name.endswith(f"}}{local_name}")), "")


def read_dublin_core(root: Element) -> Metadata:
    """Read the metadata part of an OOXML, OpenDocument or EPUB file."""
    dates = (root.findtext(f".//{{*}}{name}", "") for name in _DATE_PATHS)
    return Metadata(
        title=root.findtext(".//{*}title", ""),
        modified_at=next(filter(None, map(parse_timestamp, dates)), None),
    )

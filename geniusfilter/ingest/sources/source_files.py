"""Open a source's file, whether on disk or uploaded, and detect which kind of source it is."""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from clustering.common.errors import UserError
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.parsers import feeds, media_types
from geniusfilter.ingest.sources import url_lists
from geniusfilter.utils import files, limits
from geniusfilter.utils.decoding import decode_text

_SNIFF_BYTES = 64 * 1024


def get_filename(source: Source) -> str:
    return source.location or source.upload.filename


def open_source_file(source: Source) -> AbstractContextManager[IO[bytes]]:
    return files.open_input(get_filename(source), _get_uploaded_content(source))


def read_source_file(source: Source) -> bytes:
    return files.read_input(
        get_filename(source), limits.MAX_LIST_BYTES // limits.MB, _get_uploaded_content(source)
    )


def _get_uploaded_content(source: Source) -> bytes | None:
    return None if source.location else bytes(source.upload.content)


def detect_source_kind(source: Source) -> Source.Kind:
    """Detect the kind from the content, then from the suffix: an export may have any file name."""
    filename = get_filename(source)
    suffix = Path(filename.lower().removesuffix(".gz")).suffix[1:]
    with open_source_file(source) as file:
        prefix = decode_text(file.read(_SNIFF_BYTES))
    document_kind = media_types.KIND_BY_SUFFIX.get(suffix)
    if document_kind in (None, "html", "text") and url_lists.is_bookmarks_export(Path(filename).name, prefix):
        return Source.Kind.BOOKMARKS
    if listing_kind := feeds.detect_listing_kind(prefix):
        return Source.Kind.FEED if listing_kind == "feed" else Source.Kind.SITEMAP
    if suffix in ("jsonl", "ndjson", "json") or (
        document_kind in (None, "text") and re.match(r'\s*\{\s*"', prefix)
    ):
        return Source.Kind.RECORDS
    if (suffix in url_lists.TABLE_SUFFIXES and url_lists.has_url_column(prefix)) or (
        document_kind in (None, "text") and url_lists.is_url_list(prefix)
    ):
        return Source.Kind.URLS
    if document_kind and not filename.lower().endswith(".gz"):
        return Source.Kind.FILE
    raise UserError(
        f"{filename} is not a file that can be added: HTML, PDF, an office document, EPUB, CSV, e-mail, "
        "an image, Markdown, text, bookmarks, a sitemap, a feed, a list of URLs or JSON Lines."
    )

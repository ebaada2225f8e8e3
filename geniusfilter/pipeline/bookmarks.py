"""Loads the folders and tags under which pages are bookmarked, from the exports that are sources."""

from typing import NamedTuple

from clustering.common.errors import UserError
from geniusfilter.ingest.models import Source


class BookmarkLabels(NamedTuple):
    # Of the page's first bookmark that is in a folder. Outermost first.
    folders: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


def load_bookmark_labels() -> dict[int, BookmarkLabels]:
    """Return the labels by page ID. An export that can no longer be read contributes none."""
    labels: dict[int, BookmarkLabels] = {}
    for source in Source.objects.filter(kind=Source.Kind.BOOKMARKS).order_by("id"):
        # Few collections have bookmarks, and these modules load the parsers.
        from geniusfilter.ingest.page_lookup import find_pages
        from geniusfilter.ingest.sources import bookmark_folders, source_files
        from geniusfilter.utils.decoding import decode_markup

        try:
            markup = decode_markup(source_files.read_source_file(source))
        except UserError:
            continue
        bookmarks = list(bookmark_folders.iter_bookmarks(markup))
        id_by_url = find_pages(bookmark.url for bookmark in bookmarks)
        for url, folders, tags in bookmarks:
            if page_id := id_by_url.get(url):
                earlier = labels.get(page_id, BookmarkLabels())
                labels[page_id] = BookmarkLabels(earlier.folders or folders, (*earlier.tags, *tags))
    return labels

"""Read the folders and tags of the bookmarks in a browser's export."""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

from geniusfilter.ingest.parsers.types import collapse_whitespace, sanitize_text
from geniusfilter.ingest.sources.url_lists import iter_bookmark_urls

MAX_FOLDER_DEPTH = 8
MAX_TAGS = 20
MAX_NAME_LENGTH = 80

_TOKEN = re.compile(
    r"<H3\b(?P<attributes>[^<>]*)>(?P<name>[^<]*)|<(?P<list>/?DL)\b|<A\s[^<>]*", re.IGNORECASE
)
_TAGS = re.compile(r'\sTAGS="([^"]*)', re.IGNORECASE)
# The toolbar and "Other bookmarks" are not subjects, whatever the browser's language calls them.
_BUILT_IN_FOLDER = re.compile(r"_FOLDER=", re.IGNORECASE)


class Bookmark(NamedTuple):
    url: str
    # Outermost first.
    folders: tuple[str, ...]
    tags: tuple[str, ...]


def iter_bookmarks(text: str) -> Iterator[Bookmark]:
    # For each open `<DL>`: the names of its folder and of that folder's ancestors.
    paths: list[tuple[str, ...]] = [()]
    next_name = ""
    for match in _TOKEN.finditer(text):
        if match["name"] is not None:
            next_name = "" if _BUILT_IN_FOLDER.search(match["attributes"]) else _clean_name(match["name"])
        elif match["list"] is None:
            tags = filter(None, map(_clean_name, ",".join(_TAGS.findall(match[0])).split(",")[:MAX_TAGS]))
            yield from (Bookmark(url, paths[-1], tuple(tags)) for url in iter_bookmark_urls(match[0]))
        elif not match["list"].startswith("/"):
            paths.append((*paths[-1], next_name)[:MAX_FOLDER_DEPTH] if next_name else paths[-1])
            next_name = ""
        elif len(paths) > 1:
            paths.pop()


def _clean_name(markup: str) -> str:
    return collapse_whitespace(sanitize_text(unescape(markup[: 10 * MAX_NAME_LENGTH])))[:MAX_NAME_LENGTH]

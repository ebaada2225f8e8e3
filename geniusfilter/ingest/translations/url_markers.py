"""Find the language tags in a URL: `/de/`, `/pt-BR/`, `de.example.org`, `guide.de.html` or `?lang=de`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from django.conf.locale import LANG_INFO

from clustering.translations import get_language_code

_LANGUAGE_CODES = frozenset(map(get_language_code, LANG_INFO))
_TAG = r"([a-z]{2}(?:[-_](?:[a-z]{2}|han[st]|latn|419))?)"
_MARKER_PATTERN = re.compile(
    rf"(?<=://){_TAG}\.(?=[^/.]+\.)"
    rf"|(?<!/)/{_TAG}(?=/|$)"
    rf"|[._-]{_TAG}(?=(?:\.[a-z0-9]{{2,5}})?$)(?<!\.(?:pl|sh|ps))"
    rf"|[?&](?:hl|lang|language|locale)={_TAG}(?=&|$)",
    re.IGNORECASE,
)
_DIRECTORY_GROUP = 2
_INDEX_FILE_PATTERN = re.compile(r"/(?:index\.html?)?$")


class UrlMarker(NamedTuple):
    # Normalized, as "pt-BR".
    tag: str
    # The URLs that have the same `tag` and `scope` form one language version of a site.
    scope: str
    # True if it is written like "pt-BR", which is not plausibly the name of anything else.
    is_unambiguous: bool
    span: tuple[int, int]


def normalize_tag(tag: str) -> str:
    """Return the language tag `tag` with the standard case and separator."""
    language, _, subtag = tag.replace("_", "-").partition("-")
    subtag = subtag.upper() if len(subtag) == 2 else subtag.title()
    return f"{language.lower()}-{subtag}" if subtag else language.lower()


def find_markers(url: str) -> list[UrlMarker]:
    """Return the possible language markers of `url`. Some are not: `/it/` may be a department."""
    markers = []
    for match in _MARKER_PATTERN.finditer(url):
        text = match[match.lastindex or 0]
        if get_language_code(text) in _LANGUAGE_CODES:
            scope = url[: match.start()] if match.lastindex == _DIRECTORY_GROUP else str(match.lastindex)
            is_unambiguous = text[:2].islower() and text[3:].isupper()
            markers.append(UrlMarker(normalize_tag(text), scope, is_unambiguous, match.span()))
    return markers


def remove_markers(url: str, markers: Iterable[UrlMarker]) -> str:
    """Return the key that `url` shares with its translations."""
    for start, end in sorted((marker.span for marker in markers), reverse=True):
        url = url[:start] + url[end:]
    key = (url.partition("://")[2] or url).removeprefix("www.").replace("?", "&")
    return _INDEX_FILE_PATTERN.sub("", key)

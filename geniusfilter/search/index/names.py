"""The index terms under which a query finds a section by its heading, or by an identifier that it defines."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import dropwhile

from geniusfilter.ingest.sections import Section

MAX_NAME_LENGTH = 200
_SECTION_NUMBER_PATTERN = re.compile(r"[\d.]+")
_QUALIFIER_END_PATTERN = re.compile(r"\.|::|#")


class NameMatch(StrEnum):
    """How a query equals the name of a section. The values are the prefixes of the index terms."""

    IDENTIFIER = "I"
    # The identifier without some of its qualifiers, such as `path.join` or `join` for `os.path.join`.
    SUFFIX = "S"
    LOWERCASE_IDENTIFIER = "i"
    LOWERCASE_SUFFIX = "s"
    HEADING = "h"


def list_name_terms(section: Section, heading_terms: list[str]) -> Iterator[str]:
    if section.title:
        yield _make_heading_term(heading_terms)
        # "5.1. Lists" is also named "Lists".
        if section.title[0].isdecimal():
            yield _make_heading_term(dropwhile(_SECTION_NUMBER_PATTERN.fullmatch, heading_terms))
    for name in map(_normalize_name, section.names):
        yield from (NameMatch.IDENTIFIER + name, NameMatch.LOWERCASE_IDENTIFIER + name.lower())
        for qualifier_end in _QUALIFIER_END_PATTERN.finditer(name):
            suffix = name[qualifier_end.end() :]
            yield from (NameMatch.SUFFIX + suffix, NameMatch.LOWERCASE_SUFFIX + suffix.lower())


def list_query_terms(text: str, stemmings: Iterable[Iterable[str]]) -> list[tuple[NameMatch, str]]:
    """Return the terms of sections named `text`. `stemmings` holds its terms in each language."""
    name = _normalize_name(text)
    return [
        *((match, match + name) for match in (NameMatch.IDENTIFIER, NameMatch.SUFFIX)),
        *(
            (match, match + name.lower())
            for match in (NameMatch.LOWERCASE_IDENTIFIER, NameMatch.LOWERCASE_SUFFIX)
        ),
        *((NameMatch.HEADING, _make_heading_term(terms)) for terms in stemmings),
    ]


def _normalize_name(name: str) -> str:
    return "+".join(name[:MAX_NAME_LENGTH].removesuffix("()").split())


def _make_heading_term(terms: Iterable[str]) -> str:
    return NameMatch.HEADING + "+".join(terms)[:MAX_NAME_LENGTH]

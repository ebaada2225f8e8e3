"""The robots exclusion rules that address this crawler, in robots.txt, meta tags and X-Robots-Tag headers."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from protego import Protego

# The crawler's product token.
ROBOTS_USER_AGENT = "geniusfilter"
NOINDEX, NOFOLLOW, NOARCHIVE, NOSNIPPET = "noindex", "nofollow", "noarchive", "nosnippet"

_DIRECTIVES_BY_SPELLING = {
    **{directive: (directive,) for directive in (NOINDEX, NOFOLLOW, NOARCHIVE, NOSNIPPET)},
    "none": (NOINDEX, NOFOLLOW),
    "nocache": (NOARCHIVE,),
    "max-snippet:0": (NOSNIPPET,),
}
_OWN_AGENT_PATTERN = re.compile(rf"(?<![\w-]){ROBOTS_USER_AGENT}(?![\w-])", re.IGNORECASE)
_AGENT_LINE_PATTERN = re.compile(r"\s*user[- ]?agent[\s:]+([^#]*)", re.IGNORECASE)
# A directive with a value, such as `max-snippet: 20`, also has a colon.
_AGENT_PREFIX_PATTERN = re.compile(r"\s*(?!\s|max-|unavailable_after)([a-z*][\w./-]*)\s*:", re.IGNORECASE)


def parse_robots_txt(text: str) -> "Protego":
    """Return the rules in `text`, to be queried with `ROBOTS_USER_AGENT`."""
    # Imported on first use, so that parser processes start quickly.
    from protego import Protego

    return Protego.parse("\n".join(map(_normalize_agent_line, text.splitlines())))


def parse_directives(text: str) -> set[str]:
    """Return the supported directives in `text`, the content of a robots meta tag."""
    spellings = re.split(r"[,;\s]+", re.sub(r":\s+", ":", text.lower()))
    return {directive for spelling in spellings for directive in _DIRECTIVES_BY_SPELLING.get(spelling, ())}


def parse_header_directives(header_values: Iterable[str]) -> set[str]:
    """Return the directives of X-Robots-Tag headers. An agent prefix applies up to the next one."""
    directives: set[str] = set()
    for header_value in header_values:
        is_addressed = True
        for item in header_value.split(","):
            if prefix := _AGENT_PREFIX_PATTERN.match(item):
                is_addressed = prefix[1] == "*" or bool(_OWN_AGENT_PATTERN.match(prefix[1]))
            if is_addressed:
                directives |= parse_directives(item[prefix.end() :] if prefix else item)
    return directives


def _normalize_agent_line(line: str) -> str:
    """Match whole product tokens (RFC 9309). Protego matches `Genius`, but not `GeniusFilter/1`."""
    match = _AGENT_LINE_PATTERN.match(line)
    if not match or match[1].strip() == "*":
        return line
    return f"User-agent: {ROBOTS_USER_AGENT if _OWN_AGENT_PATTERN.search(match[1]) else 'other'}"

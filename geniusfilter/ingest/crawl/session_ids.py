"""Session IDs in URLs, which give each page of a site an unbounded number of URLs.

`clean_url` removes the parameters that are always session IDs. The ones here may also identify content.
"""

import re
from collections import Counter

from geniusfilter.ingest.parsers.types import ExtractedContent, compute_checksum

_TOKEN = r"(?=[a-z,_-]*\d)(?=[\d,_-]*[a-z])[\w,-]{16,128}"
_TOKEN_PARAMETER_PATTERN = re.compile(rf"(?<==){_TOKEN}(?=&|$)", re.IGNORECASE | re.ASCII)
_SESSION_PARAMETER_PATTERN = re.compile(
    rf"(?:s=[\da-f]{{32}}|(?:s?sid|oscsid|zenid|\w{{0,20}}sess(?:ion)?_?(?:id|key)?)={_TOKEN})",
    re.IGNORECASE | re.ASCII,
)
_NUMBER_PATTERN = re.compile(r"\d+")


def strip_session_id(url: str) -> str:
    """Remove the parameters of `url` that have the name and the syntax of a session ID."""
    path, _, query = url.partition("?")
    if not query:
        return url
    query = "&".join(pair for pair in query.split("&") if not _SESSION_PARAMETER_PATTERN.fullmatch(pair))
    return f"{path}?{query}" if query else path


def strip_session_ids(links: list[str]) -> list[str]:
    """Strip the `links` of one page, except those that differ only in that parameter, a content ID."""
    stripped_links = {link: strip_session_id(link) for link in links}
    variant_counts = Counter(stripped for link, stripped in stripped_links.items() if stripped != link)
    return list(
        dict.fromkeys(
            link if variant_counts[stripped] > 1 else stripped for link, stripped in stripped_links.items()
        )
    )


class SessionVariantDetector:
    """Detects a session ID of any name: two URLs differ only in a token, their pages only in numbers."""

    def __init__(self) -> None:
        self._urls_by_checksum: dict[str, str] = {}

    def find_original_url(self, url: str, content: ExtractedContent) -> str | None:
        """Record the page at `url`. Return the URL under which it was recorded before, if that is another."""
        masked_url = _TOKEN_PARAMETER_PATTERN.sub("", url)
        if masked_url == url:
            return None
        checksum = compute_checksum(
            f"{masked_url}\n{content.title}\n{_NUMBER_PATTERN.sub('0', content.text)}"
        )
        original_url = self._urls_by_checksum.setdefault(checksum, url)
        return original_url if original_url != url else None

"""Find the date that an HTML page declares."""

import re
from datetime import datetime

from selectolax.lexbor import LexborHTMLParser

from geniusfilter.utils.dates import parse_timestamp

_MODIFIED_META_NAMES = (
    *("article:modified_time", "og:updated_time", "dcterms.modified", "dc.date.modified", "last-modified"),
    "govuk:public-updated-at",
)
_PUBLISHED_META_NAMES = (
    *("article:published_time", "date", "dc.date", "dcterms.date", "dcterms.issued", "dc.date.issued"),
    *("dcterms.created", "citation_publication_date", "citation_date", "pubdate"),
)
_JSON_LD_PATTERN = re.compile(rb'"date(Modified|Published)"\s*:\s*"([^"]{4,40})"')


def extract_date(tree: LexborHTMLParser, markup: bytes, meta_tags: dict[str, str]) -> datetime | None:
    """Return the time of the last change, or else of publication, from meta tags, schema.org or `<time>`."""
    values = {"Modified": list(map(meta_tags.get, _MODIFIED_META_NAMES))}
    values["Published"] = list(map(meta_tags.get, _PUBLISHED_META_NAMES))
    # The substring tests avoid a search on most pages.
    if b"dateModified" in markup or b"datePublished" in markup:
        for kind, value in _JSON_LD_PATTERN.findall(markup):
            values[kind.decode()].append(value.decode(errors="replace"))
        for kind, texts in values.items():
            if node := tree.css_first(f"[itemprop=date{kind}]"):
                texts.append(node.attrs.get("content") or node.attrs.get("datetime"))
    # Several times are those of a list, such as events or comments.
    if b"<time" in markup and len(nodes := tree.css("time[datetime]")) == 1:
        values["Published"].append(nodes[0].attrs["datetime"])
    timestamps = map(parse_timestamp, filter(None, values["Modified"] + values["Published"]))
    return next(filter(None, timestamps), None)

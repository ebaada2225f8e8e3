"""Parsers for listings: sitemaps, sitemap indexes, and RSS, Atom and RDF feeds."""

import io
import re
from html import unescape

from geniusfilter.ingest.parsers.types import ParseResult
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils.url_normalization import clean_url, resolve_url

_ROOT_TAG_PATTERN = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\])?\s*>)*+<(?:\w+:)?(\w+)", re.DOTALL
)
_LISTING_KIND_BY_ROOT_TAG = {
    "urlset": "sitemap",
    "sitemapindex": "index",
    "rss": "feed",
    "feed": "feed",
    "RDF": "feed",
}
_URL_LINE_PATTERN = re.compile(r"\s*https?://\S+[^\S\r\n]*(?:[\r\n]|$)", re.IGNORECASE)
_MIN_URL_LINE_RATIO = 0.9
_XML_DECLARATION_PATTERN = re.compile(r"^\s*<\?xml.*?\?>")
_CHARACTER_REFERENCE_PATTERN = re.compile(r"&#\w+;")
_CDATA_OR_AMPERSAND_PATTERN = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", re.DOTALL)


def detect_listing_kind(text: str) -> str:
    """Return "sitemap", "index" or "feed" from the root element of `text`, or "" if it is no listing."""
    match = _ROOT_TAG_PATTERN.match(text[:4096])
    return _LISTING_KIND_BY_ROOT_TAG.get(match[1], "") if match else ""


def parse_listing(text: str, url: str) -> ParseResult:
    """Return the links in `text`, resolved against `url`. Invalid links are returned unchanged."""
    listing_kind = detect_listing_kind(text)
    # `text` is already decoded, so the encoding in its XML declaration no longer applies.
    text = _CHARACTER_REFERENCE_PATTERN.sub(_drop_invalid_reference, _XML_DECLARATION_PATTERN.sub("", text))
    references = _extract_feed_links(text) if listing_kind == "feed" else _extract_sitemap_links(text)
    links = (resolve_url(url, reference) or reference for reference in references)
    return ParseResult(listing_kind=listing_kind, links=[clean_url(link) or link for link in links])


def parse_text_sitemap(text: str) -> ParseResult | None:
    """Return the links of `text` if it is a plain-text sitemap: one absolute URL a line."""
    if not _URL_LINE_PATTERN.match(text):
        return None
    lines = list(filter(None, map(str.strip, text.splitlines())))
    # A few faulty lines are reported as invalid links.
    if sum(map(bool, map(_URL_LINE_PATTERN.match, lines))) < _MIN_URL_LINE_RATIO * len(lines):
        return None
    return ParseResult(listing_kind="sitemap", links=[clean_url(line) or line for line in lines])


def _drop_invalid_reference(match: re.Match[str]) -> str:
    """Drop a reference to no valid character. Some feeds write emoji as surrogates, which fail to parse."""
    return match[0] if len(match[0]) <= 16 and unescape(match[0]) != "\ufffd" else ""


def _extract_sitemap_links(text: str) -> list[str]:
    # Imported on first use, so that parser processes start quickly.
    from defusedxml import DefusedXmlException, ElementTree

    # Many sitemap templates do not escape the & in a URL.
    text = _CDATA_OR_AMPERSAND_PATTERN.sub(lambda match: match[1] or "&amp;", text)
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise SkipError(Reason.BROKEN, f"its XML is damaged: {error}") from error
    except DefusedXmlException as error:
        raise SkipError(Reason.BROKEN, "it declares XML entities, which are not allowed") from error
    return [link for node in root.iterfind("*/{*}loc") if (link := (node.text or "").strip())]


def _extract_feed_links(text: str) -> list[str]:
    # Imported on first use, so that parser processes start quickly.
    import feedparser

    try:
        feed = feedparser.parse(io.BytesIO(text.encode()), sanitize_html=False, resolve_relative_uris=False)
    except Exception as error:
        # feedparser should never raise, but misordered tags cause exceptions of many types.
        raise SkipError(Reason.BROKEN, "its XML is damaged") from error
    if feed.bozo and not feed.entries:
        raise SkipError(Reason.BROKEN, "its XML is damaged")
    return [entry.link for entry in feed.entries if entry.get("link")]

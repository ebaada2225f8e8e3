"""Read the `hreflang` links of a stored page."""

from geniusfilter.ingest.parsers.dom import parse_tree
from geniusfilter.ingest.parsers.html import get_base_url
from geniusfilter.ingest.parsers.types import decompress_bytes
from geniusfilter.utils import limits
from geniusfilter.utils.url_normalization import FILES_ROOT, resolve_file_url, resolve_url

MAX_ALTERNATES = 100
_SELECTOR = ":is(link,a)[rel~=alternate i][hreflang][href]:not([hreflang=x-default i],[type*=xml i])"


def extract_alternate_urls(compressed_html: bytes, url: str) -> list[str]:
    """Return the URLs that the page at `url` declares as its versions in other languages."""
    markup = decompress_bytes(compressed_html) if compressed_html else b""
    if b"hreflang" not in markup.lower():
        return []
    tree = parse_tree(markup)
    base_url = get_base_url(tree, url)
    resolve_local_url = resolve_file_url if url.startswith(FILES_ROOT) else resolve_url
    references = (node.attrs["href"] or "" for node in tree.css(_SELECTOR)[:MAX_ALTERNATES])
    urls = {resolve_local_url(base_url, text) or resolve_url(base_url, text) for text in references}
    return sorted(other for other in urls if other and len(other) <= limits.MAX_URL_LENGTH)

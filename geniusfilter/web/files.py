"""Serves the documents and images of directory sources from the database, never from the file system."""

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.cache import get_conditional_response, patch_cache_control
from django.views.decorators.http import require_safe
from selectolax.lexbor import LexborHTMLParser

from clustering.models import Page
from geniusfilter.ingest.models import PageContent, SourceFile
from geniusfilter.ingest.page_lookup import iter_candidate_keys
from geniusfilter.ingest.parsers.media_types import CONTENT_TYPE_BY_KIND
from geniusfilter.ingest.parsers.types import compute_checksum, decompress_bytes
from geniusfilter.utils import url_normalization

# Blocks scripts, forms and plug-ins. `allow-same-origin` lets images load in login-only mode.
_DOCUMENT_POLICY = (
    "sandbox allow-same-origin allow-downloads; default-src 'none'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; form-action 'none'; frame-ancestors 'none'"
)
# Browsers' PDF viewers do not start in a sandbox, and never run a PDF's script on the site's origin.
_PDF_POLICY = "frame-ancestors 'none'"
_INLINE_MEDIA_TYPES = ("text/html", "text/plain", "text/css", "image/", "application/pdf")
_PRECONNECTING_ELEMENTS = "link[rel*=preconnect i], link[rel*=dns-prefetch i], iframe, frame"


@require_safe
def serve_file(request: HttpRequest, slug: str, name: str = "") -> HttpResponse:
    keys = iter_candidate_keys(url_normalization.build_file_url(slug, name))
    stored_file = next(filter(None, map(_load_file, keys)), None)
    if not stored_file:
        raise Http404
    media_type, compressed = stored_file
    etag = f'"{compute_checksum(bytes(compressed))}"'
    response = get_conditional_response(request, etag) or _render_file(
        decompress_bytes(compressed), media_type
    )
    response["ETag"] = etag
    response["Content-Security-Policy"] = _PDF_POLICY if media_type == "application/pdf" else _DOCUMENT_POLICY
    response["X-DNS-Prefetch-Control"] = "off"
    if not media_type.startswith(_INLINE_MEDIA_TYPES):
        response["Content-Disposition"] = "attachment"
    patch_cache_control(response, no_cache=True)
    return response


def _render_file(content: bytes, media_type: str) -> HttpResponse:
    is_html = media_type == CONTENT_TYPE_BY_KIND["html"]
    return HttpResponse(_remove_preconnects(content) if is_html else content, media_type)


def _remove_preconnects(markup: bytes) -> bytes:
    """Remove the elements for which a browser opens a connection despite the Content-Security-Policy."""
    tree = LexborHTMLParser(markup)
    nodes = tree.css(_PRECONNECTING_ELEMENTS)
    for node in reversed(nodes):
        node.decompose()
    return (tree.html or "").encode() if nodes else markup


def _load_file(key: str) -> tuple[str, bytes | memoryview] | None:
    """Return the media type and compressed content for `key`, or None if it is unknown or hidden."""
    page = Page.objects.filter(key=key).values_list("id", "hidden", "duplicate_of__hidden").first()
    if page and any(page[1:]):
        return None
    if file := SourceFile.objects.filter(key=key).values_list("media_type", "content").first():
        return file
    markup = PageContent.objects.filter(page=page[0]).values_list("html", flat=True).first() if page else None
    return (CONTENT_TYPE_BY_KIND["html"], markup) if markup else None

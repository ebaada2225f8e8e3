"""Shows a PDF in the reader view as page images, each with its text for screen readers and small screens."""

from collections import defaultdict
from typing import NamedTuple

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.cache import get_conditional_response, patch_cache_control
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from clustering.models import Page
from geniusfilter.ingest.models import PageContent
from geniusfilter.ingest.page_lookup import load_sections
from geniusfilter.ingest.parsers.pdf.page_sizes import PageSize, decode_page_sizes
from geniusfilter.ingest.reader_view.page_images import RendererBusyError, find_stored_pdf, renderer
from geniusfilter.ingest.reader_view.rendering import ReaderContent
from geniusfilter.ingest.robots import NOARCHIVE
from geniusfilter.ingest.sections import Section, format_page_id
from geniusfilter.utils import limits

# The reader view's title is the only `h1`.
_TOP_HEADING_LEVEL = 2
_MAX_HEADING_LEVEL = 6


class _PdfPage(NamedTuple):
    number: int
    element_id: str
    # None if the page is damaged.
    size: PageSize | None
    # The level and title of each bookmark that leads to the page.
    headings: list[tuple[int, str]]
    lines: list[str]


def render_pdf_pages(page: Page) -> ReaderContent | None:
    """Return the content of the reader view, or None unless `page` is a PDF whose file is stored."""
    if page.kind != "pdf" or not find_stored_pdf(page):
        return None
    compressed_html = PageContent.objects.filter(page=page).values_list("html", flat=True).first()
    if not (sizes := decode_page_sizes(bytes(compressed_html or b""))):
        return None
    context = {
        "pages": _build_pages(sizes, load_sections(page)),
        "url_prefix": reverse("pdf-page", args=[page.key, 1]).removesuffix("1.jpg"),
    }
    markup = render_to_string("site/includes/pdf_pages.html", context, using="jinja2")
    return ReaderContent(SafeString(markup), (), has_omitted_images=False)


@require_safe
def serve_page_image(request: HttpRequest, key: str, page_number: int) -> HttpResponse:
    pages = Page.objects.filter_live().exclude(robots_directives__contains=NOARCHIVE)
    page = get_object_or_404(pages.only("key", "revision"), key=key, kind="pdf")
    if not 0 < page_number <= limits.MAX_PDF_PAGES or not (pdf := find_stored_pdf(page)):
        raise Http404
    etag = f'"{pdf.revision}-{pdf.byte_count}"'
    try:
        response = get_conditional_response(request, etag) or HttpResponse(
            renderer.render_page(pdf, page_number), "image/jpeg"
        )
    except RendererBusyError:
        return HttpResponse(status=503, headers={"Retry-After": "2"})
    if response.status_code == 200 and not response.content:
        raise Http404
    response["ETag"] = etag
    response["X-Robots-Tag"] = "noindex"
    patch_cache_control(response, private=True, no_cache=True)
    return response


def _build_pages(sizes: list[PageSize | None], sections: list[Section]) -> list[_PdfPage]:
    headings: dict[int | None, list[tuple[int, str]]] = defaultdict(list)
    lines: dict[int | None, list[str]] = defaultdict(list)
    previous_titles: tuple[str, ...] = ("",)
    for section in sections:
        lines[section.page_number] += section.text.split("\n")
        # A section that continues on the next page repeats its title.
        titles = (*section.path, section.title)
        if section.title and titles != previous_titles:
            level = min(_TOP_HEADING_LEVEL + len(section.path), _MAX_HEADING_LEVEL)
            headings[section.page_number].append((level, section.title))
        previous_titles = titles
    return [
        _PdfPage(number, format_page_id(number), size, headings[number], lines[number])
        for number, size in enumerate(sizes, 1)
    ]

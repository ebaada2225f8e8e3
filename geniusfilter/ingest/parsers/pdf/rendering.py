"""The entry point of the child process that renders PDF pages for the reader view."""

import io
from contextlib import closing

from pypdfium2 import PdfDocument

from geniusfilter.ingest.parsers.pdf import pages
from geniusfilter.ingest.parsers.types import decompress_bytes
from geniusfilter.utils import limits, subprocess_rpc

# Twice the width of the reader view's column, for high-density screens.
_WIDTH_PIXELS = 1400
_MAX_SIDE_PIXELS = 2800


def serve_render_requests() -> None:
    """Respond to each `(compressed_pdf, page_number)` with a JPEG. Empty data selects the previous PDF."""
    subprocess_rpc.limit_memory(limits.MAX_RENDER_MEMORY_BYTES)
    open_pdfs: list[PdfDocument] = []

    def handle_request(request: tuple[bytes, int]) -> bytes:
        compressed_pdf, page_number = request
        if compressed_pdf:
            while open_pdfs:
                open_pdfs.pop().close()
            open_pdfs.append(pages.open_pdf(decompress_bytes(compressed_pdf)))
        return _render_jpeg(open_pdfs[0], page_number)

    subprocess_rpc.serve_requests(handle_request)


def _render_jpeg(pdf: PdfDocument, page_number: int) -> bytes:
    output = io.BytesIO()
    with closing(pdf[page_number - 1]) as page:
        image = pages.render_page(page, _WIDTH_PIXELS / page.get_width(), _MAX_SIDE_PIXELS)
        # WebP is 40% smaller, but encoding it takes twice as long as rendering the page.
        image.save(output, "JPEG", quality=75, optimize=True)
    return output.getvalue()

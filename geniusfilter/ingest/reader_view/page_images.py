"""Renders the pages of stored PDFs on demand: one at a time in each web process, in a child process."""

import threading
from typing import NamedTuple

from cachetools import LRUCache
from django.db.models.functions import Length

from clustering.models import Page
from geniusfilter.ingest.models import SourceFile
from geniusfilter.utils import limits
from geniusfilter.utils.subprocess_rpc import RpcProcess

# Per web process.
MAX_CACHE_BYTES = 16 * limits.MB
QUEUE_TIMEOUT_SECONDS = 3
IDLE_TIMEOUT_SECONDS = 60
_BYTES_PER_CACHE_ENTRY = 500
_PROCESS_TARGET = "geniusfilter.ingest.parsers.pdf.rendering:serve_render_requests"


class RendererBusyError(Exception):
    pass


class StoredPdf(NamedTuple):
    """Identifies one version of a file. Its size shows a change that leaves the page's text as it was."""

    key: str
    revision: int
    byte_count: int


def find_stored_pdf(page: Page) -> StoredPdf | None:
    files = SourceFile.objects.filter(key=page.key, media_type="application/pdf")
    byte_count = files.values_list(Length("content"), flat=True).first()
    return StoredPdf(page.key, page.revision, byte_count) if byte_count else None


class _Renderer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cache = LRUCache[tuple[StoredPdf, int], bytes](
            MAX_CACHE_BYTES, lambda image: len(image) + _BYTES_PER_CACHE_ENTRY
        )
        self._process: RpcProcess | None = None
        self._open_pdf: StoredPdf | None = None
        self._idle_timer: threading.Timer | None = None

    def render_page(self, pdf: StoredPdf, page_number: int) -> bytes:
        """Return a JPEG of the 1-based `page_number`, or b"" if rendering fails or times out.

        Raise `RendererBusyError` after waiting `QUEUE_TIMEOUT_SECONDS` for other requests.
        """
        if not self._lock.acquire(timeout=QUEUE_TIMEOUT_SECONDS):
            raise RendererBusyError
        try:
            # A failure is cached too, so that a page which times out cannot occupy the process again.
            if (image := self._cache.get((pdf, page_number))) is None:
                self._cache[pdf, page_number] = image = self._call_process(pdf, page_number)
            return image
        finally:
            self._lock.release()

    def close(self) -> None:
        """End the child process, which releases its memory. The next request starts another."""
        with self._lock:
            self._close_process()

    def _close_process(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._process:
            self._process.close()
        self._process = self._open_pdf = None

    def _call_process(self, pdf: StoredPdf, page_number: int) -> bytes:
        if not self._process or self._process.poll() is not None:
            self._close_process()
            self._process = RpcProcess(_PROCESS_TARGET)
        self._restart_idle_timer()
        data = b""
        if pdf != self._open_pdf:
            data = bytes(
                SourceFile.objects.filter(key=pdf.key).values_list("content", flat=True).first() or b""
            )
            if not data:
                return b""
        self._open_pdf = pdf
        watchdog = threading.Timer(limits.RENDER_TIMEOUT_SECONDS, self._process.kill)
        watchdog.start()
        try:
            return self._process.call((data, page_number))
        # The child raises whatever PDFium or Pillow raise for a damaged page, or it exits.
        except Exception:
            self._open_pdf = None
            return b""
        finally:
            watchdog.cancel()

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = threading.Timer(IDLE_TIMEOUT_SECONDS, self.close)
        self._idle_timer.daemon = True
        self._idle_timer.start()


renderer = _Renderer()

"""Renders the pages of one crawl in turn. Chromium starts when the first page needs it."""

import asyncio

from geniusfilter.ingest.crawl.client import FetchResponse
from geniusfilter.ingest.crawl.fetcher import Fetcher, FetchResult
from geniusfilter.ingest.crawl.rendering.browser import Browser, BrowserError
from geniusfilter.ingest.crawl.rendering.executable import describe_missing_chromium, find_chromium
from geniusfilter.ingest.crawl.rendering.resources import ResourceLoader
from geniusfilter.ingest.crawl.rendering.tab import RenderedPage, Tab
from geniusfilter.utils import limits


class RenderError(Exception):
    """The message says why a page was not rendered, as the detail of a skip reason."""


class Renderer:
    def __init__(self, fetcher: Fetcher) -> None:
        self._loader = ResourceLoader(fetcher)
        self._browser: Browser | None = None
        # Why Chromium cannot be used during this crawl; empty while it may.
        self.launch_error = ""

    async def render_page(self, fetch: FetchResult) -> RenderedPage:
        """Render the body of `fetch`. Raise `RenderError` on a timeout, a crash, or without Chromium."""
        response = FetchResponse(200, fetch.headers, fetch.body or b"")
        tab = Tab(await self._get_browser(), self._loader, fetch.url, response)
        try:
            return await asyncio.wait_for(tab.render_page(), limits.RENDER_TIMEOUT_SECONDS)
        except TimeoutError:
            await self.close()
            raise RenderError(f"rendering it took over {limits.RENDER_TIMEOUT_SECONDS} seconds") from None
        except BrowserError as error:
            await self.close()
            raise RenderError(f"Chromium failed: {error}") from None

    async def close(self) -> None:
        browser, self._browser = self._browser, None
        if browser:
            await browser.close()

    async def _get_browser(self) -> Browser:
        if not self._browser and not self.launch_error:
            if executable := find_chromium():
                try:
                    self._browser = await Browser.launch(executable)
                except (BrowserError, OSError) as error:
                    self.launch_error = f"Chromium did not start: {error}"
            else:
                self.launch_error = describe_missing_chromium()
        if not self._browser:
            raise RenderError(self.launch_error)
        return self._browser

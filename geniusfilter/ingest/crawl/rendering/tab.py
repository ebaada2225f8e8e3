"""Renders one page: answers its requests, waits until its text is stable, and returns its markup."""

import asyncio
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple

from multidict import CIMultiDict

from geniusfilter.ingest.crawl.client import FetchResponse
from geniusfilter.ingest.crawl.rendering.browser import Browser, BrowserError, Message
from geniusfilter.ingest.crawl.rendering.resources import ResourceLoader
from geniusfilter.ingest.parsers.app_shells import is_placeholder
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.ingest.sync_report import describe_reason
from geniusfilter.utils import limits

# A page is complete once it has been idle for this long: no pending request, and no change of its text.
IDLE_SECONDS = 0.4
# This applies instead while it shows a placeholder or no text, or has a request pending (long polling).
EXTENDED_IDLE_SECONDS = 5.0
_POLL_INTERVAL_SECONDS = 0.1
_MAX_CONCURRENT_REQUESTS = 8
_MAX_POLLED_LENGTH = 100_000
_MAX_DETAIL_URL_LENGTH = 200
# Images, fonts, media, frames and beacons add no text. Interception reports a worker's script as "Other".
_LOADED_RESOURCE_TYPES = ("Script", "XHR", "Fetch", "Preflight", "Other")
# Some loaders wait for a style sheet, and fail if it does.
_EMPTY_STYLE_SHEET = FetchResponse(
    200, CIMultiDict({"Content-Type": "text/css", "Access-Control-Allow-Origin": "*"}), b""
)
# Unlike an error, this response to a navigation leaves the current page in place.
_NO_CONTENT = FetchResponse(204, CIMultiDict(), b"")
_DECODED_BODY_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_DISABLE_DIALOGS_SCRIPT = "window.alert = window.confirm = window.prompt = window.print = () => {}"
_POLL_SCRIPT = f"""[
  document.readyState === "complete",
  document.getElementsByTagName("*").length,
  (document.body?.innerText ?? "").slice(0, {_MAX_POLLED_LENGTH}),
]"""
_SNAPSHOT_FUNCTION = files(__package__).joinpath("snapshot.js").read_text()


class RenderedPage(NamedTuple):
    markup: bytes
    # The URL to which a script has navigated, or "". `markup` is then empty.
    forward_url: str
    # Describes the first request that failed, or is empty.
    request_error: str


class Tab:
    """The browser must have no other tab, since every request that it makes is attributed to this one."""

    def __init__(self, browser: Browser, loader: ResourceLoader, url: str, response: FetchResponse) -> None:
        """`response` is the crawler's response for `url`, which the browser gets instead of a new one."""
        self._browser, self._loader, self._url = browser, loader, url
        self._unsent_response: FetchResponse | None = response
        self._frame_id = self._session_id = self._forward_url = self._request_error = ""
        self._request_tasks: set[asyncio.Task[None]] = set()
        self._request_count = self._loaded_bytes = 0
        self._request_semaphore = asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)

    async def render_page(self) -> RenderedPage:
        """Raise `BrowserError` if the page crashes. The caller must apply `RENDER_TIMEOUT_SECONDS`."""
        send_command = self._browser.send_command
        self._browser.on_event = self._handle_event
        # A new context shares no storage with earlier pages, and disposing of it stops its workers.
        context = await send_command("Target.createBrowserContext")
        try:
            await send_command("Browser.setDownloadBehavior", behavior="deny", **context)
            target = await send_command("Target.createTarget", url="about:blank", **context)
            session = await send_command("Target.attachToTarget", flatten=True, **target)
            self._frame_id, self._session_id = target["targetId"], session["sessionId"]
            markup = await self._load_markup()
            await send_command("Target.disposeBrowserContext", **context)
        finally:
            self._browser.on_event = lambda *_: None
            for task in self._request_tasks:
                task.cancel()
            await asyncio.gather(*self._request_tasks, return_exceptions=True)
        return RenderedPage(markup, self._forward_url, self._request_error)

    async def _load_markup(self) -> bytes:
        await self._send_tab_command("Page.enable")
        await self._send_tab_command("Page.addScriptToEvaluateOnNewDocument", source=_DISABLE_DIALOGS_SCRIPT)
        await self._send_tab_command("Page.navigate", url=self._url)
        await self._wait_until_idle()
        if self._forward_url:
            return b""
        markup = await self._evaluate_script(f"({_SNAPSHOT_FUNCTION})({limits.MAX_RENDERED_LENGTH})")
        if not isinstance(markup, str):
            raise BrowserError("the page's markup could not be serialized")
        return markup.encode(errors="replace")

    async def _wait_until_idle(self) -> None:
        """A page that keeps changing is taken as it is after two thirds of the timeout."""
        changed_at, last_state = time.monotonic(), None
        deadline = changed_at + limits.RENDER_TIMEOUT_SECONDS * 2 / 3
        while not self._forward_url and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            match await self._evaluate_script(_POLL_SCRIPT):
                case [is_loaded, element_count, str(text)]:
                    # A clock or a counter must not keep the page from being idle.
                    words = text.translate(dict.fromkeys(b"0123456789"))
                    state = (is_loaded, element_count, words, self._request_count, len(self._request_tasks))
                case _:
                    continue
            if state != last_state:
                changed_at, last_state = time.monotonic(), state
            has_content = text.strip() and not any(map(is_placeholder, text.split("\n")))
            is_complete = has_content and not self._request_tasks
            if is_loaded and time.monotonic() - changed_at >= (
                IDLE_SECONDS if is_complete else EXTENDED_IDLE_SECONDS
            ):
                return

    async def _evaluate_script(self, expression: str) -> Any:
        """Return the value of `expression`, or None if it throws or the page is reloading."""
        try:
            reply = await self._send_tab_command(
                "Runtime.evaluate", expression=expression, returnByValue=True
            )
        except BrowserError as error:
            if "context" in str(error) or "navigated" in str(error):
                return None
            raise
        return reply["result"].get("value")

    async def _send_tab_command(self, method: str, **parameters: Any) -> Message:
        return await self._browser.send_command(method, self._session_id, **parameters)

    def _handle_event(self, method: str, event: Message) -> None:
        if method == "Fetch.requestPaused":
            self._request_tasks.add(task := asyncio.create_task(self._answer_request(event)))
            task.add_done_callback(self._request_tasks.discard)
        elif method == "Inspector.targetCrashed":
            self._browser.fail_commands("the page crashed or ran out of memory")

    async def _answer_request(self, event: Message) -> None:
        url = event["request"]["url"].partition("?")[0][:_MAX_DETAIL_URL_LENGTH]
        try:
            response = await self._get_response(event)
            if response and response.status >= 400:
                self._request_error = self._request_error or f"{url}: HTTP {response.status}"
        except SkipError as error:
            response = None
            self._request_error = (
                self._request_error or f"{url}: {describe_reason(error.reason, error.detail)}"
            )
        # The page may have cancelled the request, and Chromium refuses some headers.
        with suppress(BrowserError):
            if response:
                await self._browser.send_command(
                    "Fetch.fulfillRequest", requestId=event["requestId"], **_encode_response(response)
                )
                return
        with suppress(BrowserError):
            await self._browser.send_command(
                "Fetch.failRequest", requestId=event["requestId"], errorReason="BlockedByClient"
            )

    async def _get_response(self, event: Message) -> FetchResponse | None:
        """Return None for a request that is not needed."""
        request, resource_type = event["request"], event["resourceType"]
        if resource_type == "Document" and event["frameId"] == self._frame_id:
            if response := self._unsent_response:
                self._unsent_response = None
                return response
            if request["url"] != self._url or request["method"] != "GET":
                self._forward_url = request["url"]
                return _NO_CONTENT
        elif resource_type == "Stylesheet":
            return _EMPTY_STYLE_SHEET
        elif resource_type not in _LOADED_RESOURCE_TYPES or request["url"].endswith("/favicon.ico"):
            return None
        if self._request_count >= limits.MAX_RENDER_REQUESTS:
            raise SkipError(Reason.TOO_BIG, f"the page makes over {limits.MAX_RENDER_REQUESTS} requests")
        self._request_count += 1
        body = b"".join(b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ()))
        async with self._request_semaphore:
            if self._loaded_bytes > limits.MAX_DOCUMENT_BYTES:
                raise SkipError(
                    Reason.TOO_BIG, f"the page loads over {limits.MAX_DOCUMENT_BYTES // limits.MB} MB"
                )
            response = await self._loader.load_resource(
                self._url,
                request["method"],
                request["url"],
                request["headers"],
                body,
                resource_type == "Script",
            )
            self._loaded_bytes += len(response.body)
        return response


def _encode_response(response: FetchResponse) -> Message:
    """Return the parameters of `Fetch.fulfillRequest`. HttpOnly cookies stay in the crawler."""
    headers = [
        {"name": name, "value": value.encode(errors="replace").decode()}
        for name, value in response.headers.items()
        if name.lower() not in _DECODED_BODY_HEADERS
        and not (name.lower() == "set-cookie" and "httponly" in value.lower())
    ]
    return {
        "responseCode": response.status,
        "responseHeaders": headers,
        "body": b64encode(response.body).decode(),
    }

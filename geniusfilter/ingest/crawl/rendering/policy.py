"""Decides which fetched pages are rendered, and what is stored if rendering fails or yields no text."""

from collections.abc import Iterator

from geniusfilter.ingest.crawl.fetcher import FetchResult
from geniusfilter.ingest.crawl.rendering.tab import RenderedPage
from geniusfilter.ingest.crawl.response_handler import ParsedFetch
from geniusfilter.ingest.crawl.scope import is_login_url
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.parsers.types import ParseResult, ShellLevel
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils.url_normalization import clean_url

# Rendering takes about a second a page, so a batch is stored in parts with at most this many rendered pages.
_MAX_RENDERED_PAGES_PER_PART = 8


def needs_rendering(mode: str, parsed: ParseResult | None) -> bool:
    """`mode` is a value of `Source.Render`."""
    if mode == Source.Render.NEVER or not parsed or parsed.shell_level is None:
        return False
    return mode == Source.Render.ALWAYS or parsed.shell_level != ShellLevel.NONE


def split_batch(mode: str, batch: list[ParsedFetch]) -> Iterator[list[ParsedFetch]]:
    start_index = render_count = 0
    for index, (_, parsed) in enumerate(batch, 1):
        render_count += needs_rendering(mode, parsed)
        if render_count == _MAX_RENDERED_PAGES_PER_PART or index == len(batch):
            yield batch[start_index:index]
            start_index, render_count = index, 0


def skip_empty_shell(parsed: ParseResult, detail: str) -> None:
    """Keep `parsed` from being indexed if it has only placeholders. Its links are still followed."""
    if parsed.shell_level == ShellLevel.EMPTY:
        parsed.content, parsed.skip_error = None, SkipError(Reason.NOT_RENDERED, detail)


def apply_render_error(fetch: FetchResult, parsed: ParseResult, detail: str, is_transient: bool) -> None:
    """Record `detail`. Unrendered content is stored, unless it would replace a stored page for one sync."""
    fetch.render_error = detail
    if is_transient and fetch.entry.page_id and parsed.content:
        parsed.shell_level = ShellLevel.EMPTY
    skip_empty_shell(parsed, detail)


def apply_rendering_outcome(fetch: FetchResult, page: RenderedPage, parsed: ParseResult) -> ParseResult:
    """Return the result to store for `page`, whose markup has been parsed as `parsed`."""
    if page.forward_url:
        target_url = clean_url(page.forward_url) or ""
        if is_login_url(target_url):
            detail = f"it redirects to {target_url.partition('?')[0]}"
            return ParseResult(skip_error=SkipError(Reason.LOGIN, detail))
        links = [target_url] if target_url else []
        return ParseResult(skip_error=SkipError(Reason.FORWARDS, f"to {target_url}"), links=links)
    if parsed.shell_level == ShellLevel.EMPTY and (page.request_error or parsed.content):
        detail = page.request_error and f"a request of its scripts failed: {page.request_error}"
        apply_render_error(
            fetch, parsed, detail or "it shows only a placeholder in Chromium too", is_transient=True
        )
    return parsed

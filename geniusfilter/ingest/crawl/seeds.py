"""Seeds the frontier with a source's start URL, or with the URLs that its file lists."""

from collections.abc import Iterator
from pathlib import Path

from clustering.common.batches import iter_batches
from clustering.common.errors import UserError
from geniusfilter.ingest.crawl.frontier import Frontier
from geniusfilter.ingest.crawl.scope import CrawlScope
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.pages.entries import mark_unlisted_entries
from geniusfilter.ingest.pages.items import BATCH_SIZE, make_entry, make_invalid_item
from geniusfilter.ingest.parsers.feeds import parse_listing
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.ingest.sources import source_files, uploads, url_lists
from geniusfilter.utils.decoding import decode_markup, decode_text
from geniusfilter.utils.url_normalization import clean_url


def build_scope(source: Source) -> CrawlScope:
    """Return the scope of `source`. A URL list trusts its seeds; bookmarks trust the other sources' hosts."""
    scope = CrawlScope(source)
    if source.kind == Source.Kind.URLS:
        seeds = source.entries.filter(depth=0, nesting=0)
        scope.add_trusted_hosts(seeds.values_list("origin", flat=True).distinct())
    if source.kind == Source.Kind.BOOKMARKS:
        remote_sources = Source.objects.filter(location__startswith="http")
        scope.add_trusted_hosts(remote_sources.values_list("location", flat=True))
    return scope


def seed_frontier(source: Source) -> None:
    """Requeue the entries of `source` and add its seeds. If its file is missing, only requeue."""
    frontier = Frontier(source)
    fingerprint = (
        source.include if source.render == Source.Render.AUTO else f"{source.include} {source.render}"
    )
    if source.fingerprint != fingerprint:
        # Links to hosts that were not included have no entries, and rendering changes the text.
        source.entries.update(fingerprint="", etag="", last_modified="")
        source.update_fields(fingerprint=fingerprint)
    if source.is_remote:
        frontier.reset_entries()
        frontier.add_entries(iter_seed_entries(source))
    elif source.location and not Path(source.location).exists() and source.entries.exists():
        frontier.reset_entries()
    else:
        entries = list(iter_seed_entries(source))
        if source.kind in (Source.Kind.BOOKMARKS, Source.Kind.URLS):
            mark_unlisted_entries(source, {entry.key for entry in entries})
        frontier.reset_entries()
        frontier.add_entries(entries)
        for keys in iter_batches([entry.key for entry in entries], BATCH_SIZE):
            source.entries.filter(key__in=keys, listed=False).update(listed=True)
        uploads.remove_unlisted_pages(source)


def iter_seed_entries(source: Source) -> Iterator[SourceEntry]:
    """Yield an unsaved entry for every seed of `source`. Invalid and repeated URLs get a skip reason."""
    raw_urls, nesting = ([source.location], 0) if source.is_remote else _read_listed_urls(source)
    seen_keys = set()
    for item_number, raw_url in enumerate(raw_urls, 1):
        if not (url := clean_url(raw_url)):
            yield make_invalid_item(source, raw_url, SkipError(Reason.BAD_ADDRESS), item_number).entry
        elif (key := compute_url_key(url)) in seen_keys:
            yield make_invalid_item(source, url, SkipError(Reason.REPEATED), item_number).entry
        else:
            seen_keys.add(key)
            yield make_entry(source, url, waiting=True, nesting=nesting)


def _read_listed_urls(source: Source) -> tuple[list[str], int]:
    """Return the URLs in the file of `source`, and their `nesting`: 1 in a sitemap index, otherwise 0."""
    filename, data = source_files.get_filename(source), source_files.read_source_file(source)
    if source.kind == Source.Kind.BOOKMARKS:
        return list(url_lists.iter_bookmark_urls(decode_markup(data))), 0
    if source.kind == Source.Kind.URLS:
        if not (urls := list(url_lists.iter_listed_urls(filename, decode_text(data)))):
            raise UserError(
                f"{filename} has no column of web addresses such as https://www.example.org/page."
            )
        return urls, 0
    try:
        parsed = parse_listing(decode_markup(data), "")
    except SkipError as error:
        raise UserError(f"Cannot read {filename}: {error.detail}.") from error
    return parsed.links, int(parsed.listing_kind == "index")

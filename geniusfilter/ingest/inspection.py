"""Explain to an admin whether a URL or file was ingested, and if not, why."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from clustering.models import Page
from geniusfilter.ingest import page_lookup
from geniusfilter.ingest.crawl.scope import CrawlScope
from geniusfilter.ingest.credentials.secret_queries import split_secret_query
from geniusfilter.ingest.models import RemovedSource, Source, SourceEntry
from geniusfilter.ingest.parsers.types import sanitize_text
from geniusfilter.ingest.reasons import MISSING_REASONS, Reason
from geniusfilter.ingest.robots import ROBOTS_USER_AGENT, parse_robots_txt
from geniusfilter.ingest.sync_report import describe_reason
from geniusfilter.utils import url_normalization

_CRAWLED_KINDS = (Source.Kind.SITE, Source.Kind.SITEMAP, Source.Kind.FEED)
_UNFETCHED_REASONS = (
    Reason.EXCLUDED,
    Reason.ROBOTS,
    Reason.TOO_DEEP,
    Reason.PAGE_LIMIT,
    Reason.TRAP,
    Reason.PRIVATE,
)


def explain_ingestion(url: str) -> list[str]:
    """Return sentences about `url`, which is any variant of a URL or the path of a file on this server."""
    user_input = sanitize_text(url).strip()
    public_url = split_secret_query(user_input)[0]
    urls = list(dict.fromkeys([*_get_file_urls(user_input), user_input, public_url]))
    if entries := [entry for url in urls for entry in _find_entries(url)]:
        return [sentence for entry in entries for sentence in _explain_entry(entry, urls)]
    removal_explanations = _explain_removed_page(urls)
    if path := page_lookup.to_file_url(urls[0]):
        explanations = removal_explanations + _explain_skipped_directory(path)
        return explanations or ["No such file was there when its folder was last read."]
    cleaned_url = url_normalization.clean_url(public_url) or url_normalization.clean_url(
        f"https://{public_url}"
    )
    if not cleaned_url:
        return (
            removal_explanations
            or _explain_removed_path(user_input)
            or ["This is neither a web address nor a file of a source."]
        )
    explanations = removal_explanations + _explain_undiscovered_url(cleaned_url)
    explanations = explanations or _explain_removed_path(user_input) or _explain_removed_site(cleaned_url)
    return explanations or ["No source lists this address or crawls its site."]


def to_served_url(path: str) -> str:
    """Return the URL of the page for the file at `path`, or `path` itself if there is no such page."""
    urls = _get_file_urls(sanitize_text(path).strip())
    return next(filter(page_lookup.find_page, urls), path)


def _get_file_urls(user_input: str) -> list[str]:
    """Return the URL of the file at `user_input` in each source that contains it."""
    paths, urls = _get_absolute_paths(user_input), []
    sources = Source.objects.filter(kind__in=Source.FILE_KINDS).exclude(location="")
    for source in sources.order_by("id"):
        if file := next((file for file in paths if file.is_relative_to(source.location)), None):
            name = file.name if source.kind == Source.Kind.FILE else file.relative_to(source.location)
            urls.append(url_normalization.build_file_url(source.slug, "/".join(Path(name).parts)))
    return urls


def _get_absolute_paths(user_input: str) -> list[Path]:
    """Return the path without and with symbolic links resolved: a link in a source has its own entry."""
    with suppress(OSError, RuntimeError):
        path = Path(user_input).expanduser()
        # `example.org/page` is a relative path too, but its first component does not exist.
        if user_input and Path(*path.parts[:1]).exists():
            return [Path(os.path.normpath(path.absolute())), path.resolve()]
    return []


def _find_entries(url: str) -> list[SourceEntry]:
    entries = (
        SourceEntry.objects.select_related("source", "page__duplicate_of").defer("page__text").order_by("id")
    )
    for key in page_lookup.iter_candidate_keys(_add_default_scheme(url)):
        if matches := list(entries.filter(key=key)) or list(entries.filter(page__key=key)):
            return matches
    return list(entries.filter(reason=Reason.BAD_ADDRESS, url=url)[:1])


def _add_default_scheme(url: str) -> str:
    return url if "://" in url or url.startswith("/") else f"https://{url}"


def _explain_entry(entry: SourceEntry, requested_urls: list[str]) -> list[str]:
    source, page = entry.source, entry.page
    if source.status == Source.Status.REMOVING:
        return [f"The source “{source}” had it, and is being removed."]
    if page and page.duplicate_of and page.duplicate_of.url in requested_urls:
        return [f"The source “{source}” has the same file as {page.url}. Readers see it once."]
    time_phrase = f" on {entry.checked_at:%Y-%m-%d at %H:%M} UTC" if entry.checked_at else ""
    status = describe_reason(entry.reason, entry.detail)
    if entry.reason == Reason.NEW:
        sentences = [f"The source “{source}” has it in line to be fetched."]
    elif entry.reason in (Reason.OK, Reason.LISTING, Reason.ASSET):
        sentences = [f"The source “{source}” read it{time_phrase}: {status}."]
    else:
        verb = "did not fetch" if entry.reason in _UNFETCHED_REASONS and entry.origin else "skipped"
        sentences = [f"The source “{source}” {verb} it{time_phrase}: {status}."]
    if entry.found_on:
        sentences.append(f"It was found on {entry.found_on}, at depth {entry.depth}.")
    if page and page.duplicate_of:
        sentences.append(f"{page.url} is merged with {page.duplicate_of.url}: they share their reading time.")
    elif page and entry.is_name_only:
        sentences.append("It can be found by its name only.")
    elif page and entry.reason not in (Reason.OK, Reason.ALIAS):
        end_condition = "it is confirmed gone" if entry.reason in MISSING_REASONS else "it can be read again"
        sentences.append(f"Its last good copy stays searchable until {end_condition}.")
    if not entry.listed:
        sentences.append("The source no longer lists it.")
    return sentences


def _explain_skipped_directory(path: str) -> list[str]:
    directory_urls = [f"{parent.as_posix()}/" for parent in Path(path).parents]
    keys = [
        page_lookup.compute_url_key(url)
        for directory_url in directory_urls
        for url in (directory_url, directory_url.rstrip("/"))
    ]
    return [
        f"The source “{entry.source}” skipped all of {entry.url}: "
        f"{describe_reason(entry.reason, entry.detail)}."
        for entry in SourceEntry.objects.filter(key__in=keys).select_related("source")
    ]


def _explain_undiscovered_url(url: str) -> list[str]:
    """Explain why the sources that crawl the site of `url` have no entry for it."""
    sentences = []
    for source in Source.objects.exclude_removing().filter(kind__in=_CRAWLED_KINDS):
        scope = CrawlScope(source)
        if not scope.is_on_site(url):
            continue
        if not scope.contains_url(url):
            sentences.append(f"It is outside the source “{source}”: {scope.describe_prefixes()}.")
        elif _is_disallowed(source, url):
            sentences.append(f"The source “{source}” covers it, but it is {Reason.ROBOTS.label}.")
        elif source.status in (Source.Status.NEW, Source.Status.SYNCING):
            sentences.append(f"The source “{source}” is still being read, and has not come across it yet.")
        else:
            sentences.append(f"The source “{source}” covers it, but nothing that it read links to it.")
            sentences += source.notes.splitlines()
    return sentences


def _is_disallowed(source: Source, url: str) -> bool:
    """Check `url` against the stored robots.txt of its origin, or else of the source's start URL."""
    robots_files = dict(source.robots_files.values_list("origin", "text"))
    text = robots_files.get(url_normalization.get_origin(url))
    if text is None:
        text = robots_files.get(url_normalization.get_origin(source.redirected_to or source.location), "")
    return not parse_robots_txt(text).can_fetch(url, ROBOTS_USER_AGENT)


def _explain_removed_page(urls: list[str]) -> list[str]:
    """Explain a URL that has no entry, but once had a page."""
    absolute_urls = map(_add_default_scheme, urls)
    pages = Page.objects.filter(id__in=page_lookup.find_pages(absolute_urls).values(), retired=True)
    if not pages.exists():
        return []
    return _describe_removals(RemovedSource.objects.filter(pages__in=pages).distinct(), "had it") or [
        "It was taken in once, but its source has been removed or has withdrawn it."
    ]


def _explain_removed_path(user_input: str) -> list[str]:
    paths = _get_absolute_paths(user_input)
    removed_sources = RemovedSource.objects.filter(kind__in=Source.FILE_KINDS).exclude(location="")
    return _describe_removals(
        (source for source in removed_sources if any(path.is_relative_to(source.location) for path in paths)),
        "covered it",
    )


def _explain_removed_site(url: str) -> list[str]:
    removed_sources = RemovedSource.objects.filter(kind__in=_CRAWLED_KINDS)
    return _describe_removals(
        (
            source
            for source in removed_sources
            if CrawlScope(Source(location=source.location)).is_on_site(url)
        ),
        "read its site",
    )


def _describe_removals(sources: Iterable[RemovedSource], predicate: str) -> list[str]:
    return [
        f"The source “{source}” {predicate}, but was removed on {source.removed_at:%Y-%m-%d at %H:%M} UTC."
        for source in sources
    ]

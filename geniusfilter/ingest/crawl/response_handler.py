"""Converts fetched and parsed responses to ingest items, and their links to frontier entries."""

import re
import secrets
from collections import Counter
from collections.abc import Iterator

from clustering.models import CollectionState, Page
from geniusfilter.ingest import robots
from geniusfilter.ingest.crawl import session_ids, traps
from geniusfilter.ingest.crawl.fetcher import FetchResult
from geniusfilter.ingest.crawl.scope import CrawlScope, is_login_url
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.pages.document_items import build_document_item
from geniusfilter.ingest.pages.items import IngestItem, make_entry, make_invalid_item
from geniusfilter.ingest.parsers import file_names
from geniusfilter.ingest.parsers.types import ParseResult
from geniusfilter.ingest.reasons import UNREAD_REASONS, Reason, SkipError
from geniusfilter.utils.url_normalization import clean_url, resolve_url

# The parse result is None if the fetch failed or the body is unchanged.
ParsedFetch = tuple[FetchResult, ParseResult | None]

# A page with a password field and fewer words is a login form. The second limit applies after a redirect.
_LOGIN_FORM_WORD_LIMIT = 25
_REDIRECTED_LOGIN_FORM_WORD_LIMIT = 150
# If this many stored pages change to the same text in one batch, that text is a maintenance notice.
_MIN_MAINTENANCE_NOTICE_PAGES = 3
_LINK_HEADER_PATTERN = re.compile(r"<([^<>]*)>([^<]*)")
_LINK_RELATION_PATTERN = re.compile(r';\s*(?:rel\s*=\s*"?(canonical|next|prev)\b|hreflang\s*=)')
_VALIDATOR_PATTERN = re.compile(r"[ -~]{1,500}")


class ResponseHandler:
    def __init__(self, scope: CrawlScope) -> None:
        self.scope = scope
        self.source = scope.source
        self._trap_detector = traps.TrapDetector()
        self._soft_404_detector: traps.Soft404Detector | None = None
        self._session_variant_detector = session_ids.SessionVariantDetector()
        self._seen_links: set[str] = set()
        self._maintenance_digests: set[str] = set()

    def make_soft_404_probe(self) -> FetchResult:
        """Return a fetch of a random, nonexistent URL, whose response is the site's soft 404 template."""
        start_url = self.source.redirected_to or self.scope.start_url
        directory_url = start_url.partition("?")[0].rpartition("/")[0]
        return FetchResult(make_entry(self.source, f"{directory_url}/no-such-page-{secrets.token_hex(6)}"))

    def handle_responses(self, batch: list[ParsedFetch]) -> tuple[list[IngestItem], list[SourceEntry]]:
        """Return the ingest items for `batch`, and unsaved entries for its new links."""
        self._detect_maintenance_notices(batch)
        items = []
        link_entries: list[SourceEntry] = []
        for fetch, parsed in batch:
            # Only the soft 404 probe has an unsaved entry.
            if fetch.entry.pk is None:
                if parsed and parsed.content and not fetch.is_redirected:
                    self._soft_404_detector = traps.Soft404Detector(fetch.url, parsed.content.text)
                continue
            items.append(self._build_item(fetch, parsed))
            if parsed and fetch.entry.reason == Reason.MOVED:
                link_entries += self._iter_link_entries(fetch, ParseResult(links=[fetch.url]))
            elif parsed and self._should_follow_links(fetch, parsed):
                link_entries += self._iter_link_entries(fetch, parsed)
        return items, link_entries

    def _detect_maintenance_notices(self, batch: list[ParsedFetch]) -> None:
        digest_counts = Counter(
            parsed.content.digest
            for fetch, parsed in batch
            if parsed and parsed.content and fetch.entry.reason == Reason.OK
        )
        self._maintenance_digests.update(
            digest for digest, count in digest_counts.items() if count >= _MIN_MAINTENANCE_NOTICE_PAGES
        )

    def _build_item(self, fetch: FetchResult, parsed: ParseResult | None) -> IngestItem:
        entry = fetch.entry
        entry.redirect_url = fetch.url if fetch.is_redirected and fetch.is_permanent else ""
        entry.render_error = fetch.render_error
        try:
            if fetch.skip_error:
                raise fetch.skip_error
            if parsed:
                _apply_headers(fetch, parsed)
                entry.canonical_key = parsed.canonical_url and compute_url_key(parsed.canonical_url)
                self._check_document(fetch, parsed)
        except SkipError as error:
            return IngestItem.from_skip(entry, error)
        if parsed and parsed.listing_kind:
            return IngestItem.from_skip(entry, SkipError(Reason.LISTING, f"{len(parsed.links)} addresses"))
        if fetch.body is not None:
            _store_validators(fetch)
        redirected_to = fetch.url if fetch.is_redirected else ""
        if not parsed:
            return IngestItem(entry, redirected_to=redirected_to)
        return build_document_item(entry, parsed, redirected_to)

    def _check_document(self, fetch: FetchResult, parsed: ParseResult) -> None:
        """Raise `SkipError` unless `parsed` may be stored. Move a permanently redirected page."""
        content, entry = parsed.content, fetch.entry
        if _is_login_form(fetch, parsed):
            detail = f"it redirects to {fetch.url.partition('?')[0]}" if fetch.is_redirected else ""
            raise SkipError(Reason.LOGIN, detail)
        has_new_url = fetch.stored_page_key and fetch.stored_page_key != fetch.url_key
        if has_new_url and not _try_move_page(fetch, parsed):
            raise SkipError(Reason.MOVED, f"to {fetch.url}")
        if parsed.skip_error and not _is_indexed_by_name(fetch, parsed):
            raise parsed.skip_error
        if content and entry.page_id and content.digest in self._maintenance_digests:
            raise SkipError(Reason.NOT_FOUND, "many pages now show one and the same text")
        detector = self._soft_404_detector
        if content and detector and entry.url != self.scope.start_url and detector.is_soft_404(content.text):
            raise SkipError(Reason.NOT_FOUND, "the site gives this answer to any address")
        if content and self.source.kind == Source.Kind.SITE:
            original_url = self._session_variant_detector.find_original_url(fetch.url, content)
            if original_url and not entry.page_id:
                raise SkipError(Reason.TRAP, f"it is {original_url} with another session ID")

    def _should_follow_links(self, fetch: FetchResult, parsed: ParseResult) -> bool:
        if fetch.entry.reason in (Reason.NOT_FOUND, Reason.LOGIN, Reason.TRAP):
            return False
        if parsed.listing_kind:
            # A bookmarked feed is not a subscription.
            return self.source.kind != Source.Kind.BOOKMARKS
        is_followable = (
            self.source.kind == Source.Kind.SITE and robots.NOFOLLOW not in fetch.robots_directives
        )
        return is_followable or fetch.entry.reason == Reason.FORWARDS

    def _iter_link_entries(self, fetch: FetchResult, parsed: ParseResult) -> Iterator[SourceEntry]:
        """Yield an entry for each new link of `parsed`. Invalid URLs and traps get a skip reason."""
        parent = fetch.entry
        links = parsed.links if parsed.listing_kind else session_ids.strip_session_ids(parsed.links)
        links = [link for link in links if link not in self._seen_links]
        if parsed.listing_kind == "index":
            depth_fields = {"nesting": parent.nesting + 1, "depth": parent.depth}
        else:
            depth_fields = {"nesting": 0, "depth": parent.depth + 1}
        trap_links = self._find_trap_links(fetch, parsed, links)
        for link in links:
            self._seen_links.add(link)
            if clean_url(link) != link:
                entry = make_invalid_item(self.source, link, SkipError(Reason.BAD_ADDRESS)).entry
            elif not self._should_record_link(link, parsed):
                continue
            elif detail := (link in trap_links and "its pages say nothing new") or (
                not parsed.listing_kind and traps.detect_malformed_url(link)
            ):
                entry = make_entry(self.source, link, reason=Reason.TRAP, detail=detail, **depth_fields)
            else:
                entry = make_entry(self.source, link, waiting=True, **depth_fields)
            entry.found_on = fetch.url
            yield entry

    def _find_trap_links(self, fetch: FetchResult, parsed: ParseResult, links: list[str]) -> set[str]:
        """Return the `links` that share the URL pattern of `fetch.url`, if that pattern is a trap."""
        pattern = traps.get_url_pattern(fetch.url)
        sibling_links = {link for link in links if traps.get_url_pattern(link) == pattern}
        if not sibling_links:
            return set()
        text = parsed.content.text if parsed.content else ""
        links_in_scope = [
            link for link in links if link not in sibling_links and self.scope.contains_url(link)
        ]
        is_trap = self._trap_detector.detect_trap(fetch.url, fetch.entry.depth, text, links_in_scope)
        return sibling_links if is_trap else set()

    def _should_record_link(self, link: str, parsed: ParseResult) -> bool:
        if self.source.kind != Source.Kind.SITE or parsed.listing_kind == "index":
            return True
        return self.scope.contains_url(link) if parsed.listing_kind else self.scope.is_on_site(link)


def _apply_headers(fetch: FetchResult, parsed: ParseResult) -> None:
    """Add the robots directives and the link relations in the headers of `fetch` to `parsed`."""
    if robots.NOINDEX in fetch.robots_directives and not parsed.listing_kind:
        parsed.content, parsed.skip_error = None, SkipError(Reason.NOINDEX, "by the X-Robots-Tag header")
        parsed.name_content = None
    parsed.content = parsed.content and parsed.content.add_directives(fetch.robots_directives)
    parsed.name_content = parsed.name_content and parsed.name_content.add_directives(fetch.robots_directives)
    if robots.NOARCHIVE in fetch.robots_directives and not parsed.needs_ocr:
        parsed.compressed_file = b""
    for reference, parameters in _LINK_HEADER_PATTERN.findall(",".join(fetch.headers.getall("Link", ()))):
        relation = _LINK_RELATION_PATTERN.search(parameters.lower())
        if (
            relation
            and not parsed.listing_kind
            and (url := clean_url(resolve_url(fetch.url, reference) or ""))
        ):
            parsed.links.append(url)
            if relation[1] == "canonical":
                parsed.canonical_url = url


def _is_indexed_by_name(fetch: FetchResult, parsed: ParseResult) -> bool:
    """Return True if the response is a file, not a web page or an asset, whose content was not read."""
    is_unread = parsed.skip_error is not None and parsed.skip_error.reason in UNREAD_REASONS
    is_file = file_names.is_download(fetch.url, fetch.headers.get("Content-Type", ""))
    return is_unread and (is_file or parsed.name_content is not None)


def _is_login_form(fetch: FetchResult, parsed: ParseResult) -> bool:
    word_limit = _REDIRECTED_LOGIN_FORM_WORD_LIMIT if fetch.is_redirected else _LOGIN_FORM_WORD_LIMIT
    return parsed.has_password_field and (
        not parsed.content or parsed.content.words < word_limit or is_login_url(fetch.url)
    )


def _store_validators(fetch: FetchResult) -> None:
    """Set the fields by which the next sync detects that the page is unchanged, as far as they can tell."""
    entry = fetch.entry
    entry.clear_validators()
    if fetch.is_script_dependent:
        return
    entry.fingerprint = fetch.compute_fingerprint()
    # A 304 response would not show that a directive has been removed.
    if not fetch.robots_directives:
        entry.etag, entry.last_modified = (
            _get_validator(fetch, "ETag"),
            _get_validator(fetch, "Last-Modified"),
        )


def _get_validator(fetch: FetchResult, header_name: str) -> str:
    """Return the value of `header_name`, or "" if it is not short, printable ASCII."""
    value = fetch.headers.get(header_name, "")
    return value if _VALIDATOR_PATTERN.fullmatch(value) else ""


def _try_move_page(fetch: FetchResult, parsed: ParseResult) -> bool:
    """Change the stored page's URL to `fetch.url`, so that it keeps its topic and feedback.

    Return False if the redirect is temporary, or its target has no content or is another stored page.
    """
    if not fetch.is_permanent or not parsed.content:
        return False
    with CollectionState.start_revision() as revision:
        if Page.objects.filter(key=fetch.url_key).exists():
            return False
        Page.objects.filter(key=fetch.stored_page_key).update(
            key=fetch.url_key, url=fetch.url, revision=revision
        )
    return True

"""Find the page of any variant of a URL, and build the link to a page."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote, urlsplit

from django.conf import settings

from clustering.common.batches import iter_batches
from clustering.models import Page
from geniusfilter.ingest.sections import Section, split_sections
from geniusfilter.utils import url_normalization
from tracker import sql

# Each key is bound twice in one statement.
_KEY_BATCH_SIZE = 400


def compute_url_key(cleaned_url: str) -> str:
    return Page.compute_key(url_normalization.canonicalize_url(cleaned_url))


def get_original_url(page_url: str) -> str:
    """Return the link target for `page_url`, with the site's path prefix if it is a served file."""
    return get_path_prefix() + page_url if page_url.startswith("/") else page_url


def load_sections(page: Page) -> list[Section]:
    """Return the sections of `page`, whose text columns may be deferred."""
    return split_sections(*Page.objects.values_list("text", "headings", "outline").get(id=page.pk))


def find_page(url: str) -> Page | None:
    """Return the canonical page of `url`, which may be hidden or retired."""
    page_id = find_pages([url]).get(url)
    return Page.objects.get(id=page_id) if page_id else None


def find_pages(urls: Iterable[str]) -> dict[str, int]:
    """Map each of `urls` that has a page to the ID of its canonical page."""
    page_ids: dict[str, int] = {}
    candidate_keys = {url: iter_candidate_keys(url) for url in set(urls)}
    while candidate_keys:
        keys = {
            url: key for url, remaining_keys in candidate_keys.items() if (key := next(remaining_keys, None))
        }
        ids_by_key = _find_page_ids(set(keys.values()))
        page_ids |= {url: ids_by_key[key] for url, key in keys.items() if key in ids_by_key}
        candidate_keys = {url: candidate_keys[url] for url in keys if url not in page_ids}
    return page_ids


def iter_candidate_keys(url: str) -> Iterator[str]:
    """Yield the keys that `url` may be stored under, most likely first."""
    if exact_url := url_normalization.clean_url_with_fragment(url):
        yield compute_url_key(exact_url)
    if path := to_file_url(url):
        yield from map(compute_url_key, (path, f"{path.rstrip('/')}/index.html"))
    if cleaned_url := url_normalization.clean_url(url):
        yield from (
            compute_url_key(variant) for variant in _iter_url_variants(cleaned_url) if variant != exact_url
        )


def to_file_url(url: str) -> str | None:
    """Return the `Page.url` of the served file at `url`, which is a path or an absolute URL of this site."""
    try:
        parts = urlsplit(url.strip())
        path = quote(unquote(parts.path))
    except ValueError:
        return None
    if parts.netloc and parts.hostname not in {host.strip("[]") for host in settings.ALLOWED_HOSTS}:
        return None
    paths = (path.removeprefix(get_path_prefix()), path)
    return next((path for path in paths if path.startswith(url_normalization.FILES_ROOT)), None)


def get_path_prefix() -> str:
    return settings.FORCE_SCRIPT_NAME or ""


def _iter_url_variants(url: str) -> Iterator[str]:
    """Yield `url` with and without https, www and a trailing slash."""
    scheme, netloc, own_path, query, _ = urlsplit(url_normalization.canonicalize_url(url))
    other_path = own_path.removesuffix("/") if own_path.endswith("/") else f"{own_path}/"
    for path in (own_path, other_path or "/"):
        for host in (netloc, url_normalization.get_www_variant(netloc)):
            for protocol in (scheme, "http" if scheme == "https" else "https"):
                yield f"{protocol}://{host}{path}{query and '?'}{query}"


def _find_page_ids(keys: set[str]) -> dict[str, int]:
    """Map each of `keys` that a page or an entry has to the ID of the canonical page.

    This is raw SQL because the reader view calls it once for each variant of the links on a page.
    """
    ids_by_key: dict[str, int] = {}
    for batch in iter_batches(keys, _KEY_BATCH_SIZE):
        placeholders = ",".join(["%s"] * len(batch))
        # Entries sort last and so take precedence: an entry's page is the target of its redirect.
        rows = sql.select_rows(
            "SELECT 1, key, COALESCE(duplicate_of_id, id) FROM clustering_page "
            f"WHERE key IN ({placeholders}) "
            "UNION ALL SELECT 2, entry.key, COALESCE(page.duplicate_of_id, page.id) FROM ingest_entry entry "
            "JOIN clustering_page page ON page.id = entry.page_id "
            f"WHERE entry.key IN ({placeholders}) ORDER BY 1",
            batch * 2,
        )
        ids_by_key |= {key: page_id for _, key, page_id in rows}
    return ids_by_key

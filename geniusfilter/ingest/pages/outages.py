"""Detect a sync in which a placeholder, such as a maintenance page, replaced the text of many pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from clustering.common.batches import iter_batches
from clustering.models import CollectionState
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.pages import page_removal, pending_updates
from geniusfilter.ingest.pages.boilerplate import BoilerplateFilter
from geniusfilter.ingest.pages.items import BATCH_SIZE
from geniusfilter.ingest.pages.similarity import is_mostly_changed
from geniusfilter.ingest.reasons import INGESTED_REASONS, MISSING_REASONS, Reason
from geniusfilter.utils import url_normalization

_MIN_PAGE_COUNT = 3
_MAX_PLACEHOLDER_WORDS = 2000
# After masking, a page may still differ from the template in this many words, or this ratio of them.
_MAX_VARIABLE_WORDS, _MAX_VARIABLE_RATIO = 2, 0.03
_TOKEN = re.compile(r"[\w./:%=+?&-]+", re.ASCII)
_VARIABLE = re.compile(r"[\d/]|\w{20}", re.ASCII)


@dataclass(frozen=True)
class _Rewrite:
    """A pending update that replaces most of a page's text."""

    entry: SourceEntry
    old_digest: str
    title_pattern: str
    # The masked words. Empty if the text cannot be a placeholder.
    words: frozenset[str]


def reject_placeholders(source: Source) -> None:
    """Discard the pending updates that are an outage. After `GRACE_PERIOD` they are accepted."""
    rewrites: defaultdict[str, list[_Rewrite]] = defaultdict(list)
    for rewrite in _iter_rewrites(source):
        rewrites[rewrite.entry.origin].append(rewrite)
    for origin, origin_rewrites in rewrites.items():
        entries = source.entries.filter(origin=origin, page__isnull=False)
        groups = defaultdict(list)
        for rewrite in origin_rewrites:
            groups[rewrite.title_pattern].append(rewrite)
        min_page_count = max(2, min(_MIN_PAGE_COUNT, entries.filter(page__duplicate_of=None).count()))
        for title_pattern, group in groups.items():
            word_counts = Counter(word for rewrite in group for word in rewrite.words)
            template = frozenset(word for word, count in word_counts.items() if 2 * count > len(group))
            matches = [rewrite for rewrite in group if _is_template_match(rewrite.words, template)]
            replaced_text_count = len({rewrite.old_digest for rewrite in matches})
            if replaced_text_count >= min_page_count and _reject_rewrites(source, matches):
                _retire_added_placeholders(source, origin, title_pattern, template)
        # While the rest of a site is down, its few rewritten pages (often the start page) are errors too.
        entry_counts = entries.aggregate(
            missing_count=Count("id", filter=Q(reason__in=(*MISSING_REASONS, Reason.PLACEHOLDER))),
            present_count=Count("id", filter=Q(reason__in=INGESTED_REASONS)),
        )
        if page_removal.is_outage(origin, **entry_counts):
            _reject_rewrites(source, origin_rewrites)


def _iter_rewrites(source: Source) -> Iterator[_Rewrite]:
    boilerplate = BoilerplateFilter(source)
    for keys in pending_updates.iter_key_batches(source):
        for update in pending_updates.load_updates(source, keys):
            item, page = update.item, update.page
            fields = boilerplate.build_page_fields(item)
            title, text = fields["title"], fields["text"]
            if is_mostly_changed(page.text, text):
                is_candidate = item.get_content().words <= _MAX_PLACEHOLDER_WORDS and is_mostly_changed(
                    _mask_variables(page.text), _mask_variables(text)
                )
                words = frozenset(_mask_variables(text).split() if is_candidate else ())
                # Pages that keep their titles are distinct, even if those differ only in a number.
                pattern = _get_title_pattern(title, item.url, is_masked=title != page.title)
                yield _Rewrite(item.entry, update.old_digest, pattern, words)


def _mask_variables(text: str) -> str:
    """Replace request IDs, timestamps and paths with 0."""
    return _TOKEN.sub(lambda token: "0" if _VARIABLE.search(token[0]) else token[0], text)


def _get_title_pattern(title: str, url: str, is_masked: bool = True) -> str:
    """Return the value that groups `title` with similar titles; empty if it was inferred from `url`."""
    if title == url_normalization.infer_title(url):
        return ""
    return _mask_variables(title) if is_masked else title


def _is_template_match(words: frozenset[str], template: frozenset[str]) -> bool:
    variable_words, shared_words = words - template, words & template
    return (
        len(variable_words) <= max(_MAX_VARIABLE_WORDS, _MAX_VARIABLE_RATIO * len(words))
        and 2 * len(shared_words) > len(template)
        and sum(map(len, variable_words)) < sum(map(len, shared_words))
    )


def _reject_rewrites(source: Source, rewrites: list[_Rewrite]) -> bool:
    """Discard those of `rewrites` that are within their grace period. Return False if there are none."""
    now = timezone.now()
    entries = (rewrite.entry for rewrite in rewrites)
    keys = [entry.key for entry in entries if (entry.missing_since or now) > now - page_removal.GRACE_PERIOD]
    for batch in iter_batches(keys, BATCH_SIZE):
        with transaction.atomic():
            source.pending_updates.filter(key__in=batch).delete()
            source.entries.filter(key__in=batch).update(
                reason=Reason.PLACEHOLDER,
                missing_since=Coalesce("missing_since", Value(now)),
                **dict.fromkeys(("detail", "change", "fingerprint", "etag", "last_modified"), ""),
            )
    # The next sync must read the file again, even if it is unchanged.
    if keys and source.kind == Source.Kind.RECORDS:
        source.update_fields(fingerprint="")
    return bool(keys)


def _retire_added_placeholders(
    source: Source, origin: str, title_pattern: str, template: frozenset[str]
) -> None:
    """Retire the new pages that match `template`: a dead link also responds with the placeholder."""
    added_entries = source.entries.filter(origin=origin, change=SourceEntry.Change.ADDED, page__isnull=False)
    rows = added_entries.values_list("id", "url", "page__title", "page__text")
    entry_ids = [
        entry_id
        for entry_id, url, title, text in rows.iterator()
        if _get_title_pattern(title, url) == title_pattern
        and _is_template_match(frozenset(_mask_variables(text).split()), template)
    ]
    for batch in iter_batches(entry_ids, BATCH_SIZE):
        entries = SourceEntry.objects.filter(id__in=batch)
        with CollectionState.start_revision():
            page_removal.detach_entries(entries)
            entries.update(reason=Reason.PLACEHOLDER, change="")

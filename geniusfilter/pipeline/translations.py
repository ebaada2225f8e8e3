"""Recomputes the translation groups from the pages' URLs and markup, and from this host's index."""

from collections import Counter
from collections.abc import Mapping
from operator import attrgetter

import numpy as np
from django.db import transaction
from django.db.models import Q

from clustering.algorithms.types import IntArray
from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page, Translation
from clustering.models.pages import LIVE
from clustering.translations import get_language_code
from geniusfilter.embeddings.sources import ENGLISH_MODEL
from geniusfilter.ingest.page_lookup import find_pages
from geniusfilter.ingest.translations import similarity
from geniusfilter.ingest.translations.grouping import PageUrl, TranslationGrouper
from geniusfilter.search.index.features import Features
from geniusfilter.search.index.generations import Manifest

BATCH_SIZE = 100
# Pages that match by meaning must have lengths within these ratios. Translators keep the paragraphs.
MIN_LINE_COUNT_RATIO = 0.85
MIN_WORD_COUNT_RATIO = 0.5
_get_row_values = attrgetter("group", "rank", "language", "is_untranslated", "alternate_urls", "revision")


def update_translation_groups(manifest: Manifest) -> bool:
    """Store the groups of the pages in the index generation `manifest`. Return True if any row changed."""
    features = Features.from_directory(manifest.directory)
    page_urls = _load_page_urls(features)
    stored_rows = {row.page_id: row for row in Translation.objects.all()}
    rows = _compute_rows(page_urls, stored_rows, features, manifest) if page_urls else {}
    changed_ids = [
        page_id
        for page_id in rows.keys() | stored_rows.keys()
        if page_id not in rows
        or page_id not in stored_rows
        or _get_row_values(rows[page_id]) != _get_row_values(stored_rows[page_id])
    ]
    if changed_ids:
        with transaction.atomic():
            CollectionState.increment_version()
            for batch in iter_batches(changed_ids, BATCH_SIZE):
                Translation.objects.filter(page__in=batch).delete()
                Translation.objects.bulk_create(rows[page_id] for page_id in batch if page_id in rows)
    return bool(changed_ids)


def _load_page_urls(features: Features) -> list[PageUrl]:
    """Return the URLs of the indexed live pages, or none if there is only one language."""
    codes = features.content_languages
    if len(set(np.unique(codes).tolist()) - {b""}) < 2:
        return []
    is_live_duplicate = Q(retired=False, duplicate_of__retired=False, duplicate_of__hidden=False)
    rows = Page.objects.filter(LIVE | is_live_duplicate).order_by("id")
    return [
        PageUrl(page_id, url, declared_tag, codes[page_id].decode(), canonical_id is not None)
        for own_id, canonical_id, url, declared_tag in rows.values_list(
            "id", "duplicate_of", "url", "language"
        )
        if (page_id := canonical_id or own_id) < len(codes) and codes[page_id]
    ]


def _compute_rows(
    page_urls: list[PageUrl], stored_rows: Mapping[int, Translation], features: Features, manifest: Manifest
) -> dict[int, Translation]:
    languages = {page.page_id: page.language for page in page_urls}
    counts = Counter(languages.values())
    main_language = min(counts, key=lambda code: (-counts[code], code != "en", code))
    grouper = TranslationGrouper(page_urls)
    # Links are reciprocal, so those of the pages in other languages suffice.
    foreign_ids = [
        page_id for page_id, tag in grouper.tags.items() if get_language_code(tag) != main_language
    ]
    rows = _read_alternates(foreign_ids, stored_rows)
    alternate_urls = {page_id: row.alternate_urls.splitlines() for page_id, row in rows.items()}
    ids_by_url = find_pages(url for urls in alternate_urls.values() for url in urls)
    grouper.merge_alternates(
        {page_id: {ids_by_url.get(url, page_id) for url in urls} for page_id, urls in alternate_urls.items()}
    )
    grouper.merge_parallel_paths()
    if features.vectors.shape[1] and manifest.model.name != ENGLISH_MODEL:
        _merge_similar_pages(grouper, languages, main_language, features)

    tags = grouper.translated_tags
    for page_ids in grouper.list_groups():
        ranked_ids = sorted(page_ids, key=lambda id_: (languages[id_] != main_language, id_ not in tags))
        for rank, page_id in enumerate(ranked_ids):
            row = rows.setdefault(page_id, Translation(page_id=page_id))
            row.group, row.rank = page_ids[0], rank
            row.language, row.is_untranslated = tags.get(page_id, languages[page_id]), page_id not in tags
    return rows


def _read_alternates(page_ids: list[int], stored_rows: Mapping[int, Translation]) -> dict[int, Translation]:
    """Return a row without a group for each of `page_ids`. Only the markup of changed pages is parsed."""
    # Loads the HTML parser.
    from geniusfilter.ingest.translations.hreflang import extract_alternate_urls

    rows = {}
    for batch in iter_batches(page_ids, BATCH_SIZE):
        changed_ids = []
        for page_id, revision in Page.objects.filter(id__in=batch).values_list("id", "revision"):
            stored = stored_rows.get(page_id) or Translation()
            rows[page_id] = Translation(
                page_id=page_id, alternate_urls=stored.alternate_urls, revision=revision
            )
            if stored.revision != revision:
                changed_ids.append(page_id)
        changed_pages = Page.objects.filter(id__in=changed_ids)
        for page_id, url, html in changed_pages.values_list("id", "url", "copy__html").iterator():
            rows[page_id].alternate_urls = "\n".join(extract_alternate_urls(bytes(html or b""), url))
    return rows


def _merge_similar_pages(
    grouper: TranslationGrouper, languages: Mapping[int, str], main_language: str, features: Features
) -> None:
    """Merge each page that has no group yet with its translation in `main_language`, if that is clear."""

    def list_page_ids(language: str) -> IntArray:
        return np.array([page_id for page_id, code in languages.items() if code == language], dtype=np.int64)

    # An untranslated copy would be the rival of its original.
    main_ids = np.array(
        sorted(
            {
                min(id_ for id_ in grouper.get_group(page_id).values() if languages[id_] == main_language)
                for page_id in list_page_ids(main_language).tolist()
            }
        )
    )
    ungrouped_languages = {
        code for page_id, code in languages.items() if len(grouper.get_group(page_id)) == 1
    }
    for language in sorted(ungrouped_languages - {main_language}):
        page_ids = list_page_ids(language)
        rows, main_rows = similarity.match_vectors(
            features.get_vectors(page_ids), features.get_vectors(main_ids)
        )
        for page_id, main_id in zip(page_ids[rows].tolist(), main_ids[main_rows].tolist(), strict=True):
            if len(grouper.get_group(page_id)) == 1 and have_similar_lengths(page_id, main_id):
                grouper.merge_pages(main_id, page_id)


def have_similar_lengths(*page_ids: int) -> bool:
    texts, word_counts = zip(*Page.objects.filter(id__in=page_ids).values_list("text", "words"), strict=True)
    line_counts = [text.count("\n") + 1 for text in texts]
    has_similar_lines = min(line_counts) >= MIN_LINE_COUNT_RATIO * max(line_counts)
    return bool(has_similar_lines and min(word_counts) >= MIN_WORD_COUNT_RATIO * max(word_counts))

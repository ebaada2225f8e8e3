"""Loads a corpus: the pages' text, what the site knows about them, and their embeddings."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import orjson

from clustering.algorithms.text.corpus import Corpus, build_corpus
from clustering.algorithms.text.links import make_url_key
from clustering.algorithms.types import Breadcrumb, Document, Embeddings, IntArray
from clustering.common.batches import iter_batches
from clustering.models import Page
from geniusfilter.embeddings.model import load_model
from geniusfilter.embeddings.sources import ModelError
from geniusfilter.pipeline import inputs
from geniusfilter.pipeline.bookmarks import BookmarkLabels, load_bookmark_labels
from geniusfilter.search.index import manager
from geniusfilter.search.index.features import Features
from geniusfilter.utils.progress import Progress, discard_progress

# Per page, of the distinct texts of the links to it.
MAX_ANCHOR_TEXTS = 10

# The breadcrumbs of a page, and the URLs that it links to.
_SiteLinks = tuple[tuple[Breadcrumb, ...], tuple[str, ...]]


def load_corpus(
    page_ids: IntArray, progress: Progress = discard_progress, should_embed: bool = True
) -> Corpus:
    embeddings = _load_embeddings(page_ids, progress) if should_embed else None
    return build_corpus(_iter_linked_documents(page_ids, progress), embeddings)


def _iter_linked_documents(page_ids: IntArray, progress: Progress) -> Iterator[Document]:
    site_links, anchor_texts = _load_site_links(page_ids)
    bookmarks = load_bookmark_labels()
    for page_id, document in zip(page_ids.tolist(), inputs.iter_documents(page_ids, progress), strict=True):
        if site_links or bookmarks:
            breadcrumbs, links = site_links.pop(page_id, ((), ()))
            folders, tags = bookmarks.get(page_id, BookmarkLabels())
            anchor_text = "\n".join(
                sorted(anchor_texts.get(make_url_key(document.url), ()))[:MAX_ANCHOR_TEXTS]
            )
            breadcrumbs = tuple(map(Breadcrumb, folders)) or breadcrumbs
            yield replace(document, breadcrumbs=breadcrumbs, links=links, anchor_text=anchor_text, tags=tags)
        else:
            yield document


def _load_site_links(page_ids: IntArray) -> tuple[dict[int, _SiteLinks], dict[str, set[str]]]:
    """Return the links of those of `page_ids` that have any, and the anchor texts by URL key."""
    site_links, anchor_texts = {}, defaultdict(set)
    for batch in iter_batches(page_ids.tolist(), inputs.BATCH_SIZE):
        rows = Page.objects.filter(id__in=batch).exclude(site_links="").values_list("id", "site_links")
        for page_id, encoded in rows:
            breadcrumbs, links = orjson.loads(encoded)
            keys = tuple(make_url_key(url) for _, url in links)
            site_links[page_id] = tuple(Breadcrumb(*link) for link in breadcrumbs), keys
            for key, (text, _) in zip(keys, links, strict=True):
                if text:
                    anchor_texts[key].add(text)
    return site_links, anchor_texts


def _load_embeddings(page_ids: IntArray, progress: Progress) -> Embeddings | None:
    """Return the embeddings in this host's index, or None if it has no model or cannot be written."""
    try:
        manifest = manager.get_index_manager().update_index(progress)
        if not (location := manifest.model.usable_location) or not location.is_intact:
            return None
        stored, model = Features.from_directory(manifest.directory).vectors, load_model(location)
    except (ModelError, OSError):
        return None
    vectors = np.zeros((len(page_ids), stored.shape[1]), dtype=stored.dtype)
    is_indexed = page_ids < len(stored)
    vectors[is_indexed] = stored[page_ids[is_indexed]]
    return Embeddings(vectors, model.embed_texts)

"""Write one generation of the index from the pages in the database."""

import json
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
import tantivy

from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page
from geniusfilter.embeddings.sources import ModelError
from geniusfilter.search.index import generations, model_selection, sampling
from geniusfilter.search.index.documents import DocumentBuilder, IndexedPage
from geniusfilter.search.index.extraction import FeatureExtractor
from geniusfilter.search.index.features import FeatureBatch, FeatureInput, Features
from geniusfilter.search.index.generations import Manifest, ModelChoice
from geniusfilter.search.index.schemas import PAGE_SCHEMA, PASSAGE_DIRECTORY_NAME, PASSAGE_SCHEMA
from geniusfilter.search.index.vocabulary import write_vocabulary
from geniusfilter.utils import subprocess_rpc
from geniusfilter.utils.progress import Progress

PAGES_PER_QUERY = 100
CHARACTERS_PER_BATCH = 500_000
COMMON_TERMS_SAMPLE_SIZE = 1000
# About 50,000 pages fit in this heap, and so form a single segment, which is the fastest to search.
WRITER_HEAP_BYTES = 128_000_000
# Each result decompresses the block that holds its text. This is a quarter of Tantivy's default.
STORE_BLOCK_BYTES = 4096
# Fewer pages take less time to process than a child process takes to start.
MIN_SUBPROCESS_PAGES = 400
# Enough to keep analyzing pages while the embedding model is being loaded.
MAX_PENDING_BATCHES = 32

# Queues a method call on a `FeatureExtractor`.
SubmitCall = Callable[[methodcaller], Future[Any]]


def write_generation(
    state: CollectionState, base: Manifest | None, progress: Progress, name: str | None = None
) -> Manifest:
    """Write an unpublished generation for `state`, in the directory `name` or a new one.

    It is incremental if there is a `base` and at most `base.changes_left` pages have changed since.
    """
    name = name or generations.make_generation_name()
    if base:
        changed_ids = sorted(Page.objects.filter(revision__gt=base.revision).values_list("id", flat=True))
        if not changed_ids:
            return replace(base, revision=state.revision)
        if len(changed_ids) <= base.changes_left:
            return _write_incremental_generation(state, base, changed_ids, name, progress)
    model = model_selection.choose_model()
    try:
        return _write_full_generation(state, model, name, progress)
    except ModelError as error:
        shutil.rmtree(generations.get_index_directory() / name)
        return _write_full_generation(state, replace(model, error=str(error)), name, progress)


def _write_full_generation(
    state: CollectionState, model: ModelChoice, name: str, progress: Progress
) -> Manifest:
    page_ids = sampling.list_live_ids()
    builder = DocumentBuilder(sampling.detect_languages(page_ids), bool(model.usable_location))
    manifest = Manifest(
        str(state.identity),
        state.revision,
        builder.languages,
        model,
        changes_left=len(page_ids) // 2,
        is_incremental=False,
        name=name,
    )
    _create_index(manifest.directory, PAGE_SCHEMA)
    _create_index(manifest.directory / PASSAGE_DIRECTORY_NAME, PASSAGE_SCHEMA)
    with _start_extractor(manifest, len(page_ids)) as submit:
        bodies = [
            builder.select_analyzer(language, text).analyze_lines(f"{title} {text}")
            for language, title, text in sampling.sample_pages(page_ids, COMMON_TERMS_SAMPLE_SIZE)
        ]
        choosing = submit(methodcaller("choose_common_terms", bodies))
        try:
            batches = _index_pages(manifest.directory, page_ids, [], builder, submit, progress)
        finally:
            # If that call failed, so did every later one, but this error gives the cause.
            choosing.result()
    return _finish_generation(manifest, batches, builder)


def _write_incremental_generation(
    state: CollectionState, base: Manifest, changed_ids: list[int], name: str, progress: Progress
) -> Manifest:
    changes_left = base.changes_left - len(changed_ids)
    manifest = replace(
        base, revision=state.revision, changes_left=changes_left, is_incremental=True, name=name, checksums={}
    )
    generations.link_files(base, manifest)
    builder = DocumentBuilder(base.languages, bool(base.model.usable_location))
    base_features = Features.from_directory(base.directory)
    with _start_extractor(manifest, len(changed_ids)) as submit:
        batches = _index_pages(manifest.directory, changed_ids, changed_ids, builder, submit, progress)
    return _finish_generation(manifest, [(np.arange(len(base_features)), base_features), *batches], builder)


@contextmanager
def _convert_disk_errors() -> Iterator[None]:
    """Tantivy reports a full or failing disk as a ValueError."""
    try:
        yield
    except ValueError as error:
        raise OSError(f"The text index could not be written. {error}") from error


@_convert_disk_errors()
def _create_index(directory: Path, schema: tantivy.Schema) -> None:
    directory.mkdir(parents=True)
    tantivy.Index(schema, str(directory))
    # The Python bindings have no argument for this setting.
    metadata = json.loads((directory / "meta.json").read_bytes())
    metadata["index_settings"]["docstore_blocksize"] = STORE_BLOCK_BYTES
    (directory / "meta.json").write_text(json.dumps(metadata))


@contextmanager
def _start_extractor(manifest: Manifest, page_count: int) -> Iterator[SubmitCall]:
    """Yield a function that queues calls on a `FeatureExtractor`. They run in order, in a thread or child."""
    arguments = (manifest.directory, manifest.model.usable_location)
    with ThreadPoolExecutor(1) as executor:
        if page_count < MIN_SUBPROCESS_PAGES:
            extractor = FeatureExtractor(*arguments)
            yield lambda call: executor.submit(call, extractor)
            return
        process = subprocess_rpc.RpcProcess(
            "geniusfilter.search.index.extraction:serve_extractor", *arguments
        )
        try:
            yield lambda call: executor.submit(process.call, call)
        finally:
            process.kill()
            executor.shutdown(cancel_futures=True)
            process.close()


@_convert_disk_errors()
def _index_pages(
    directory: Path,
    page_ids: list[int],
    deleted_ids: list[int],
    builder: DocumentBuilder,
    submit: SubmitCall,
    progress: Progress,
) -> list[FeatureBatch]:
    """Delete `deleted_ids`, add the live `page_ids`, and return the features of the added pages."""
    with (
        _open_writer(directory) as page_writer,
        _open_writer(directory / PASSAGE_DIRECTORY_NAME) as passage_writer,
    ):
        for page_id in deleted_ids:
            page_writer.delete_documents_by_term("id", page_id)
            passage_writer.delete_documents_by_term("id", page_id)

        def add_page(page: IndexedPage) -> FeatureInput:
            documents = builder.build_documents(page)
            page_writer.add_document(documents.page)
            for document in documents.passages:
                passage_writer.add_document(document)
            return documents.feature_input

        inputs = map(add_page, _iter_live_pages(page_ids, progress))
        batches = iter_batches(inputs, len(page_ids), lambda page: len(page.body), CHARACTERS_PER_BATCH)
        # The empty batch gives the feature arrays their shapes even if there are no pages.
        futures = (submit(methodcaller("compute_features", batch)) for batch in chain([[]], batches))
        return list(subprocess_rpc.iter_results(futures, MAX_PENDING_BATCHES))


def _open_writer(directory: Path) -> tantivy.IndexWriter:
    index = tantivy.Index.open(str(directory))
    index.config_reader("manual")
    # A single thread adds the documents in id order, so that every host writes the same index.
    return index.writer(WRITER_HEAP_BYTES, num_threads=1)


def _finish_generation(manifest: Manifest, batches: list[FeatureBatch], builder: DocumentBuilder) -> Manifest:
    Features.write_batches(manifest.directory, batches)
    write_vocabulary(manifest.directory, builder.vocabulary)
    return replace(manifest, languages=list(dict.fromkeys([*manifest.languages, *builder.analyzers])))


def _iter_live_pages(page_ids: list[int], progress: Progress) -> Iterator[IndexedPage]:
    for batch_index, batch in enumerate(iter_batches(page_ids, PAGES_PER_QUERY)):
        pages = Page.objects.filter_live().filter(id__in=batch).order_by("id")
        yield from map(IndexedPage._make, pages.values_list(*IndexedPage._fields))
        progress("Indexing", batch_index * PAGES_PER_QUERY + len(batch), len(page_ids))

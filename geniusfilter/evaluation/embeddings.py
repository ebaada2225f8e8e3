"""Embeds a labeled corpus in memory, since it has no index to take page embeddings from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import Document, Embeddings
from clustering.common.batches import iter_batches
from geniusfilter.embeddings import sources
from geniusfilter.embeddings.model import load_model
from geniusfilter.search.index.features import quantize_vectors

BATCH_SIZE = 1000


def add_embeddings(corpus: Corpus, documents: Sequence[Document]) -> Corpus:
    """Return `corpus` with the default model for its language, or unchanged if that is not downloaded."""
    name = sources.ENGLISH_MODEL if corpus.language == "en" else sources.MULTILINGUAL_MODEL
    try:
        model = load_model(sources.find_model(name))
    except sources.ModelError:
        return corpus
    batches = iter_batches((f"{document.title} {document.text}" for document in documents), BATCH_SIZE)
    vectors = np.vstack([quantize_vectors(model.embed_texts(batch)) for batch in batches])
    return replace(corpus, embeddings=Embeddings(vectors, model.embed_texts))

"""F-measure of each clustering method against the classes of labeled corpora.

python -m benchmarks.topics CORPUS...
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.measure import print_table
from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.types import ClusteringParams
from clustering.algorithms.vectors.lsa import get_vector_space
from geniusfilter.evaluation.embeddings import add_embeddings
from geniusfilter.evaluation.inputs import LabeledCorpus, read_corpus
from geniusfilter.evaluation.scores import compute_best_f

HEADER = [
    "Corpus",
    "Classes",
    "Topics chosen",
    "`paper`",
    "TF-IDF + k-means",
    "`adaptive` without a model",
    "`adaptive`",
    "`adaptive`, number not given",
]


def score_methods(labeled: LabeledCorpus) -> tuple[int, list[float]]:
    """Return the automatically chosen topic count, and the F-measures in the order of `HEADER`."""
    corpus, class_count = build_corpus(labeled.documents), len(labeled.class_names)
    embedded = add_embeddings(corpus, labeled.documents)
    predictions = [
        cluster_corpus(corpus, ClusteringParams(preset="paper", topics=class_count)).get_top_level_topics(),
        KMeans(class_count, n_init=3, random_state=0).fit_predict(get_vector_space(corpus).tfidf),
        cluster_corpus(corpus, ClusteringParams(topics=class_count)).get_top_level_topics(),
        cluster_corpus(embedded, ClusteringParams(topics=class_count)).get_top_level_topics(),
        cluster_corpus(embedded, ClusteringParams()).get_top_level_topics(),
    ]
    scores = [compute_best_f(labeled.classes, topics[labeled.document_indexes]) for topics in predictions]
    return predictions[-1].max() + 1, scores


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    rows, all_scores = [], []
    for path in parser.parse_args().corpora:
        labeled = read_corpus(path)
        topic_count, scores = score_methods(labeled)
        all_scores.append(scores)
        rows.append(
            [
                path.name.partition(".")[0],
                len(labeled.class_names),
                topic_count,
                *map("{:.3f}".format, scores),
            ]
        )
    print_table(HEADER, [*rows, ["Mean", "", "", *map("{:.3f}".format, np.mean(all_scores, axis=0))]])


if __name__ == "__main__":
    main()

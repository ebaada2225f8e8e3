"""nDCG@10 of `search_pages` on test collections: by embedding model, and after simulated implicit feedback.

    python -m benchmarks.ranking DIRECTORY... [--models auto off] [--installs DIRECTORY] [--seeds 2]

A directory holds pages.jsonl.gz and a queries.jsonl for `evaluate --queries`, or docs.jsonl.gz, queries.jsonl
and qrels.tsv. A result is relevant only if it has exactly a judged URL. The baseline is Tantivy's BM25 over
whole pages, with stemming and scikit-learn's stop words.

With --seeds, each query is searched 20 times, and each visitor sees the ranking that earlier feedback
produced. A visitor clicks rank r with probability (0.6 if it is relevant, else 0.3) / r^0.7.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import django
import numpy as np
import tantivy
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks.measure import get_install_environment, print_table, read_records
from geniusfilter.evaluation.judged_queries import read_judged_queries
from geniusfilter.evaluation.ranking_metrics import score_ranking

SEARCHES_PER_QUERY = 20
POSITION_BIAS = np.arange(1, 11) ** -0.7
# The click probabilities of a relevant and an irrelevant result, and the dwell time model. Without a model,
# every visit has `CONSTANT_DWELL_SECONDS`, so that clicks are the only signal.
CLICK_MODELS = {
    "Click counts only": (0.6, 0.3, None),
    "Reading time": (0.6, 0.3, "real"),
    "Noise: neither clicks nor times depend on relevance": (0.45, 0.45, "noise"),
}
CONSTANT_DWELL_SECONDS = 30.0
DEFAULT_MODEL = "auto"

# Each query, with the URLs of its relevant documents.
JudgedQueries = list[tuple[str, set[str]]]
# Maps a query to the URLs of its top ten results.
Ranker = Callable[[str], list[str]]


def find_pages_file(directory: Path) -> Path:
    return directory / ("docs.jsonl.gz" if (directory / "qrels.tsv").exists() else "pages.jsonl.gz")


def load_judged_queries(directory: Path) -> JudgedQueries:
    if not (directory / "qrels.tsv").exists():
        judged_queries = read_judged_queries(directory / "queries.jsonl")
        return [(query.text, set(query.relevant_urls)) for query in judged_queries]
    urls_by_id = {document["id"]: document["url"] for document in read_records(find_pages_file(directory))}
    relevant_urls: dict[str, set[str]] = {}
    for row in csv.DictReader((directory / "qrels.tsv").read_text().splitlines(), delimiter="\t"):
        if int(row["grade"]) > 0:
            relevant_urls.setdefault(row["query_id"], set()).add(urls_by_id[row["doc_id"]])
    queries = map(json.loads, (directory / "queries.jsonl").read_text().splitlines())
    return [(query["text"], relevant_urls[query["id"]]) for query in queries if query["id"] in relevant_urls]


def compute_mean_ndcg(queries: JudgedQueries, ranker: Ranker) -> float:
    return float(np.mean([score_ranking(ranker(query), urls).ndcg for query, urls in queries]))


def build_bm25_ranker(directory: Path) -> Ranker:
    analyzer = (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        .filter(tantivy.Filter.lowercase())
        .filter(tantivy.Filter.custom_stopword(sorted(ENGLISH_STOP_WORDS)))
        .filter(tantivy.Filter.stemmer("english"))
        .build()
    )
    schema = tantivy.SchemaBuilder().add_text_field("url", stored=True)
    index = tantivy.Index(schema.add_text_field("text", tokenizer_name="terms").build())
    index.register_tokenizer("terms", analyzer)
    with index.writer(num_threads=1) as writer:
        for page in read_records(find_pages_file(directory)):
            writer.add_document(tantivy.Document(url=page["url"], text=f"{page['title']} {page['text']}"))
    index.reload()
    searcher = index.searcher()

    def rank_urls(query: str) -> list[str]:
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.term_query(index.schema, "text", term))
            for term in analyzer.analyze(query)
        ]
        hits = searcher.search(tantivy.Query.boolean_query(clauses)).hits
        return [searcher.doc(doc_address)["url"][0] for _, doc_address in hits]

    return rank_urls


def delete_visits() -> None:
    from geniusfilter.search.ranking import statistics_cache
    from tracker import counters
    from tracker.models import Visit

    with counters.update_counters() as changes:
        Visit.objects.all().delete()
        changes.mark_feedback_changed()
    statistics_cache.refresh_dwell_statistics()


def simulate_feedback(queries: JudgedQueries, click_model: str, seed: int, dwell_path: Path | None) -> None:
    """Replace all visits by `SEARCHES_PER_QUERY` rounds of visitors who follow `click_model`."""
    # These need `django.setup()`.
    from geniusfilter.evaluation.inputs import read_dwell_times
    from geniusfilter.evaluation.simulated_visitors import sample_dwell_times
    from geniusfilter.search.ranking import statistics_cache
    from geniusfilter.search.service import search_pages
    from tracker.bulk_visits import ImportedVisit, store_visits

    delete_visits()
    *click_probabilities, dwell_model = CLICK_MODELS[click_model]
    rng, measured_dwell = np.random.default_rng(seed), dwell_path and read_dwell_times(dwell_path)
    for round_index in range(SEARCHES_PER_QUERY):
        statistics_cache.refresh_dwell_statistics()
        visits = []
        for query_index, (query, relevant_urls) in enumerate(queries):
            results = search_pages(query).results
            is_relevant = np.array([result.url in relevant_urls for result in results], dtype=bool)
            probabilities = np.where(is_relevant, *click_probabilities) * POSITION_BIAS[: len(results)]
            is_clicked = rng.random(len(results)) < probabilities
            if dwell_model:
                seconds = sample_dwell_times(dwell_model, is_relevant, rng, measured_dwell)
            else:
                seconds = np.full(len(results), CONSTANT_DWELL_SECONDS)
            visitor = f"{click_model} {seed} {round_index} {query_index}"
            visits += [
                ImportedVisit(
                    results[index].page_id, visitor, seconds[index], query=query, position=index + 1
                )
                for index in np.flatnonzero(is_clicked).tolist()
            ]
        store_visits(visits, simulated=True)
    statistics_cache.refresh_dwell_statistics()


def evaluate_collection(directory: Path, model: str, options: argparse.Namespace) -> dict[str, list[float]]:
    """Map each ranker to its nDCG@10 per seed. Call it in a new process with the install's environment."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "geniusfilter.settings"
    django.setup()
    from django.core.management import call_command

    from clustering.models import Page
    from geniusfilter.operations import install
    from geniusfilter.pipeline.ingestion import add_sources
    from geniusfilter.search.index.manager import update_index
    from geniusfilter.search.service import search_pages

    def rank_urls(query: str) -> list[str]:
        return [result.url for result in search_pages(query).results]

    install.prepare_install()
    if model != DEFAULT_MODEL:
        call_command("config", "embedding_model", model, stdout=sys.stderr)
    if not Page.objects.exists():
        add_sources([str(find_pages_file(directory))])
    update_index()
    delete_visits()
    queries, scores = load_judged_queries(directory), {}
    is_first_model = model == options.models[0]
    if is_first_model:
        scores["BM25 (Tantivy)"] = [compute_mean_ndcg(queries, build_bm25_ranker(directory))]
    scores[f"`embedding_model {model}`"] = [compute_mean_ndcg(queries, rank_urls)]
    for click_model in CLICK_MODELS if is_first_model else ():
        for seed in range(options.seeds):
            simulate_feedback(queries, click_model, seed, options.dwell)
            scores.setdefault(f"… {click_model}", []).append(compute_mean_ndcg(queries, rank_urls))
    return scores


def run_collection(
    directory: Path, installs_directory: Path, options: argparse.Namespace
) -> dict[str, list[float]]:
    """Call `evaluate_collection` in a child process for each model."""
    scores = {}
    for model in options.models:
        data_directory = installs_directory.resolve() / f"{directory.name}-{Path(model).name}"
        if options.reindex:
            shutil.rmtree(data_directory / "index", ignore_errors=True)
        command = [sys.executable, "-m", "benchmarks.ranking", *sys.argv[1:], "--only", directory, model]
        scores |= json.loads(subprocess.check_output(command, env=get_install_environment(data_directory)))
    return scores


def format_scores(scores: list[float]) -> str:
    return f"{np.mean(scores):.3f}" + (f" ({min(scores):.3f}–{max(scores):.3f})" if len(scores) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument(
        "--models", nargs="+", default=[DEFAULT_MODEL, "off"], help="values of embedding_model"
    )
    parser.add_argument("--installs", type=Path, help="keep the installs in this directory, and reuse them")
    parser.add_argument("--reindex", action="store_true", help="rebuild the indexes of reused installs")
    parser.add_argument(
        "--seeds", type=int, default=0, help="runs of simulated feedback, with the first model"
    )
    parser.add_argument("--dwell", type=Path, help="measured dwell times, in place of fitted distributions")
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        print(json.dumps(evaluate_collection(Path(options.only[0]), options.only[1], options)))
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        installs_directory = options.installs or Path(temporary_directory)
        columns = [
            run_collection(directory, installs_directory, options) for directory in options.directories
        ]
    rows = [[name, *(format_scores(column[name]) for column in columns)] for name in columns[0]]
    print_table(["nDCG@10", *(directory.name for directory in options.directories)], rows)


if __name__ == "__main__":
    main()

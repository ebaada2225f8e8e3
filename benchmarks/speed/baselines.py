"""Lower bounds: the time that the underlying libraries and database tools need for comparable work."""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import measure_command
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement, assert_true, find_executable, make_baseline

_DJANGO_PROGRAM = """
import django
from django.conf import settings
from django.core.management import execute_from_command_line
from django.db import connection
from geniusfilter.utils.environment import get_database_settings

settings.configure(DATABASES={"default": get_database_settings()})
django.setup()
connection.cursor().execute("SELECT 1")
"""
# This precedes each of the next three programs, which print the number of pages that they processed.
_PAGES_PREAMBLE = """
import gzip, json, sys

pages = map(json.loads, gzip.open(sys.argv[1], "rt"))
"""
_COUNT_PROGRAM = "print(sum(1 for page in pages))"
_TANTIVY_PROGRAM = """
import tantivy, tempfile

schema = tantivy.SchemaBuilder()
for field in ("url", "title", "text"):
    schema.add_text_field(field, stored=True, tokenizer_name="en_stem")
with tempfile.TemporaryDirectory() as directory:
    index = tantivy.Index(schema.build(), directory)
    with index.writer() as writer:
        for page in pages:
            writer.add_document(tantivy.Document(**page))
    index.reload()
    print(index.searcher().num_docs)
"""
_KMEANS_PROGRAM = """
from sklearn.cluster import MiniBatchKMeans
from sklearn.feature_extraction.text import TfidfVectorizer

tfidf = TfidfVectorizer(min_df=2).fit_transform(page["text"] for page in pages)
print(len(MiniBatchKMeans(20, random_state=0).fit_predict(tfidf)))
"""


def _measure_django_startup(install: BenchmarkInstall) -> Measurement:
    command = [sys.executable, "-c", _DJANGO_PROGRAM]
    return Measurement(statistics.median(measure_command(command, install.env).seconds for _ in range(3)))


def _make_corpus_baseline(name: str, description: str, program: str) -> Benchmark:
    def measure_program(install: BenchmarkInstall) -> Measurement:
        corpus = install.corpus
        result = measure_command([sys.executable, "-c", _PAGES_PREAMBLE + program, corpus.records_path])
        assert_true(
            int(result.stdout) == corpus.page_count, f"Expected {corpus.page_count}, got {result.stdout}"
        )
        return Measurement.from_result(result)

    return make_baseline(name, description, measure_program, is_database_independent=True)


def _measure_sql(
    install: BenchmarkInstall, sqlite_statements: list[str], postgres_statements: list[str]
) -> Measurement:
    """Run the statements for the database of `install` in its command-line client."""
    if install.database_url:
        command = [find_executable("psql"), "-XAtq", "-vON_ERROR_STOP=1", install.database_url]
        command += [f"-c{statement}" for statement in postgres_statements]
    else:
        database_path = install.data_directory / "geniusfilter.sqlite3"
        command = [find_executable("sqlite3"), "-bail", str(database_path), *sqlite_statements]
    return Measurement(measure_command(command).seconds)


def make_csv_import_baseline(get_csv_path: Callable[[BenchmarkInstall], Path]) -> Benchmark:
    def measure_import(install: BenchmarkInstall) -> Measurement:
        path = get_csv_path(install)
        ddl = "CREATE TABLE rows (url text, topic text, visitor text, seconds real, at text, q text, p int)"
        with install.create_sibling() as sibling:
            return _measure_sql(
                sibling,
                [ddl, f".import --csv --skip 1 '{path}' rows"],
                [ddl, f"\\copy rows FROM '{path}' CSV HEADER"],
            )

    return make_baseline("CSV in", "`sqlite3` or `psql` loads it into a bare table", measure_import)


def _measure_csv_export(install: BenchmarkInstall) -> Measurement:
    query = (
        "SELECT url, visitor, ms, slug, query, position, at FROM tracker_visit "
        "JOIN clustering_page page ON page.id = page_id "
        "LEFT JOIN clustering_topic topic ON topic.id = topic_id"
    )
    return _measure_sql(install, [".mode csv", query], [f"\\copy ({query}) TO STDOUT CSV"])


def _measure_dump(install: BenchmarkInstall) -> Measurement:
    dump_path = install.data_directory / "dump"
    if not install.database_url:
        return _measure_sql(install, [f".backup '{dump_path}'"], [])
    command = [find_executable("pg_dump"), "-Fc", "-Z1", "-f", dump_path, install.database_url]
    return Measurement(measure_command(command).seconds)


def _measure_restore(install: BenchmarkInstall) -> Measurement:
    dump_path = install.data_directory / "dump"
    with install.create_sibling() as sibling:
        if not install.database_url:
            return _measure_sql(sibling, [f".restore '{dump_path}'"], [])
        command = [find_executable("pg_restore"), "-d", sibling.database_url, dump_path]
        return Measurement(measure_command(command).seconds)


DJANGO_STARTUP = make_baseline("Start", "bare Django starts and makes one query", _measure_django_startup)
JSON_PARSING = _make_corpus_baseline("Reading", "Python parses the file of pages", _COUNT_PROGRAM)
TANTIVY = _make_corpus_baseline("tantivy", "it alone indexes the pages", _TANTIVY_PROGRAM)
KMEANS = _make_corpus_baseline("scikit-learn", "TF-IDF and mini-batch k-means", _KMEANS_PROGRAM)
CSV_EXPORT = make_baseline("CSV out", "`sqlite3` or `psql` writes the visits", _measure_csv_export)
DUMP = make_baseline("Dump", "`sqlite3 .backup`, not compressed, or `pg_dump -Fc -Z1`", _measure_dump)
RESTORE = make_baseline("Undump", "`sqlite3 .restore` or `pg_restore`, with no text index", _measure_restore)

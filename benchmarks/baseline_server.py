"""Baseline Django and DRF views for a search and a time report, without middleware or validation.

They run on the product's web server, with the pages and database of the install in the environment.

    python -m benchmarks.baseline_server INDEX_DIRECTORY PORT
"""

import sys
from functools import cache
from typing import Any

import django
import tantivy
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.urls import path

from geniusfilter.utils import environment
from geniusfilter.web_server import DEFAULT_WORKER_COUNT, create_web_server

urlpatterns: list[Any] = []


def build_index(index_directory: str) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("url", stored=True, tokenizer_name="raw")
    for field in ("title", "text"):
        schema.add_text_field(field, stored=True, tokenizer_name="en_stem")
    writer = tantivy.Index(schema.build(), index_directory).writer(1_000_000_000, num_threads=1)
    with writer, connection.cursor() as cursor:
        cursor.execute("SELECT url, title, text FROM clustering_page WHERE duplicate_of_id IS NULL")
        for url, title, text in cursor:
            writer.add_document(tantivy.Document(url=url, title=title, text=text))


@cache
def _open_index() -> tuple[tantivy.Index, tantivy.Searcher]:
    index = tantivy.Index.open(sys.argv[1])
    return index, index.searcher()


def search_index(request: HttpRequest, with_snippets: bool) -> JsonResponse:
    """Return the match count and the top ten results by BM25."""
    index, searcher = _open_index()
    query, _ = index.parse_query_lenient(request.GET["q"], ["title", "text"])
    top_docs = searcher.search(query, 10)
    documents = [searcher.doc(doc_address) for _, doc_address in top_docs.hits]
    results = [{"url": document["url"][0], "title": document["title"][0]} for document in documents]
    if with_snippets:
        generator = tantivy.SnippetGenerator.create(searcher, query, index.schema, "text")
        for result, document in zip(results, documents, strict=True):
            result["snippet"] = generator.snippet_from_doc(document).to_html()
    return JsonResponse({"total": top_docs.count, "results": results})


def configure_django() -> None:
    settings.configure(
        ROOT_URLCONF=__name__,
        ALLOWED_HOSTS=["127.0.0.1"],
        # The baseline omits the connection health check that the product performs.
        DATABASES={"default": environment.get_database_settings() | {"CONN_HEALTH_CHECKS": False}},
        REST_FRAMEWORK={"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None},
    )
    django.setup()


def load_application() -> Any:
    configure_django()
    # DRF reads the settings on import.
    from rest_framework.decorators import api_view
    from rest_framework.response import Response

    @api_view(["POST"])
    def upsert_time(request: Any, token: str) -> Response:
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO baseline VALUES (%s, %s) ON CONFLICT (token) DO UPDATE SET ms = excluded.ms",
                [token, request.data["ms"]],
            )
        return Response(status=204)

    urlpatterns.extend(
        [
            path("titles", search_index, {"with_snippets": False}),
            path("snippets", search_index, {"with_snippets": True}),
            path("time/<token>", upsert_time),
        ]
    )
    return get_wsgi_application()


def main() -> None:
    index_directory, port = sys.argv[1], int(sys.argv[2])
    configure_django()
    if not tantivy.Index.exists(index_directory):
        build_index(index_directory)
    connection.cursor().execute("CREATE TABLE IF NOT EXISTS baseline (token TEXT PRIMARY KEY, ms INTEGER)")
    connection.close()
    create_web_server("127.0.0.1", port, DEFAULT_WORKER_COUNT).serve(
        target_loader=load_application, wrap_loader=False
    )
    connection.cursor().execute("DROP TABLE IF EXISTS baseline")


if __name__ == "__main__":
    main()

"""Finds the commands, tasks, routes and API operations that have no benchmark."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatch

from django.core.management import get_commands
from django.urls import URLPattern, URLResolver, get_resolver, resolve
from drf_spectacular.generators import SchemaGenerator

from benchmarks.speed.table import Benchmark
from geniusfilter.jobs.registry import get_tasks

# Glob patterns of operations that are not timed, with the reason.
EXEMPTIONS = {
    "command scheduler": "it is Celery's beat, which never ends",
    "task help_crawl": "it runs the crawler of `add URL` on another worker",
    "task recognize_text": "its time is that of Tesseract",
    "route pdf-page": "its time is that of PDFium, and does not depend on the collection",
    "route admin:*": "Django's own screens for accounts do not depend on the collection",
}


def find_gaps(benchmarks: Iterable[Benchmark]) -> list[str]:
    """Return the operations that are neither covered by `benchmarks` nor in `EXEMPTIONS`."""
    patterns = [*EXEMPTIONS, *(operation for benchmark in benchmarks for operation in benchmark.operations)]
    return [name for name in _iter_operations() if not any(fnmatch(name, pattern) for pattern in patterns)]


def _iter_operations() -> Iterator[str]:
    yield from (f"command {name}" for name, app in get_commands().items() if app.startswith("geniusfilter"))
    yield from (f"task {name}" for name in get_tasks())
    yield from _iter_routes(get_resolver().url_patterns)
    for path, methods in SchemaGenerator().get_schema(public=True)["paths"].items():
        yield from (f"{method.upper()} {resolve(path).view_name}" for method in methods)


def _iter_routes(patterns: Iterable[URLPattern | URLResolver], prefix: str = "") -> Iterator[str]:
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from _iter_routes(
                pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else prefix
            )
        else:
            yield f"route {prefix}{pattern.name or pattern.pattern}"

"""The installs under test: one for each corpus size and database."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import django

from benchmarks.measure import GENIUSFILTER, CommandResult, create_temporary_install, measure_command
from benchmarks.speed.corpora import Corpus
from tests.support.install import create_database


class BenchmarkInstall(ExitStack):
    """An empty install that is deleted on exit. It uses SQLite if `server_url` is empty."""

    def __init__(self, corpus: Corpus, server_url: str = "") -> None:
        super().__init__()
        self.corpus = corpus
        self.server_url = server_url
        self.database_name = "PostgreSQL" if server_url else "SQLite"
        self.name = f"{corpus.size_name}, {self.database_name}"
        self.env = self.enter_context(create_temporary_install())
        self.data_directory = Path(self.env["GENIUSFILTER_DATA_DIR"])
        self.database_url = server_url and self.enter_context(create_database(server_url))
        self.env["GENIUSFILTER_DATABASE_URL"] = self.database_url

    def create_sibling(self) -> "BenchmarkInstall":
        """Return another empty install with the same corpus and database server."""
        return BenchmarkInstall(self.corpus, self.server_url)

    def run_command(self, *arguments: object) -> CommandResult:
        return measure_command([*GENIUSFILTER, *map(str, arguments)], self.env)

    def export_rows(self, table_name: str) -> list[dict[str, Any]]:
        return list(map(json.loads, self.run_command("export", table_name).stdout.splitlines()))

    def call_function(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call the module-level `function` in a persistent process that has this install's settings."""
        return self._executor.submit(function, *arguments).result()

    @cached_property
    def _executor(self) -> ProcessPoolExecutor:
        return self.enter_context(ProcessPoolExecutor(1, get_context("spawn"), initialize_django, [self.env]))


def initialize_django(env: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(env, DJANGO_SETTINGS_MODULE="geniusfilter.settings")
    django.setup()

"""Runs a single OpenSearch node on loopback, as the peer of `benchmarks.long_pages`."""

import json
import os
import pwd
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.http_client import HttpClient
from benchmarks.measure import find_free_port, run_in_background, wait_for_url

# OpenSearch does not run as root.
UNPRIVILEGED_USER = "nobody"
# The default highlighter analyzes each result's text again. With stored offsets it does not.
TEXT_FIELDS = {"OpenSearch": "text", "OpenSearch with stored offsets": "text.offsets"}
_ENGLISH_TEXT = {"type": "text", "analyzer": "english"}
_INDEX_DEFINITION = {
    "settings": {"number_of_replicas": 0, "queries.cache.enabled": False, "requests.cache.enable": False},
    "mappings": {
        "properties": {
            "url": {"type": "keyword"},
            "title": _ENGLISH_TEXT,
            "text": _ENGLISH_TEXT | {"fields": {"offsets": _ENGLISH_TEXT | {"index_options": "offsets"}}},
        }
    },
}
_BULK_PAGE_COUNT = 500
# A longer text is an error for the default highlighter, unless the request sets this limit.
_MAX_HIGHLIGHTED_LENGTH = 999_999


@contextmanager
def run_opensearch(prefix: Path, state_directory: Path) -> Iterator[str]:
    """Run the OpenSearch of the conda environment `prefix`, and yield its base URL once it is ready.

    `state_directory` keeps its indexes between runs.
    """
    home, port = prefix.resolve() / "libexec/opensearch", find_free_port()
    # OpenSearch needs this directory, which the conda package omits because it is empty.
    (home / "plugins").mkdir(exist_ok=True)
    _write_configuration(home, state_directory)
    user_options: dict[str, Any] = {}
    if os.geteuid() == 0:
        user = pwd.getpwnam(UNPRIVILEGED_USER)
        user_options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        for path in [state_directory, *state_directory.rglob("*")]:
            os.chown(path, user.pw_uid, user.pw_gid)
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": find_free_port(),
        "path.data": state_directory / "data",
        "path.logs": state_directory / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    env = {
        "PATH": os.defpath,
        "OPENSEARCH_JAVA_HOME": str(prefix.resolve() / "lib/jvm"),
        "OPENSEARCH_PATH_CONF": str(state_directory / "config"),
    }
    command = [home / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
    with run_in_background(command, env=env, cwd=home, **user_options) as server:
        base_url = f"http://127.0.0.1:{port}"
        wait_for_url(f"{base_url}/_cluster/health?wait_for_status=yellow", server)
        yield base_url


def load_index(client: HttpClient, index_name: str, pages: list[dict[str, str]]) -> None:
    """Index `pages` into one segment, unless an earlier run has done so."""
    indexes = json.loads(client.send_request("/_cat/indices?format=json"))
    counts = {index["index"]: index["docs.count"] for index in indexes}
    if counts.get(index_name) == str(len(pages)):
        return
    if index_name in counts:
        client.send_request(f"/{index_name}", b"", "DELETE")
    client.send_request(f"/{index_name}", _INDEX_DEFINITION, "PUT")
    for start in range(0, len(pages), _BULK_PAGE_COUNT):
        lines = (
            f'{{"index":{{}}}}\n{json.dumps(page)}\n' for page in pages[start : start + _BULK_PAGE_COUNT]
        )
        if json.loads(client.send_request(f"/{index_name}/_bulk", "".join(lines).encode()))["errors"]:
            raise RuntimeError(f"OpenSearch rejected a page of the batch at index {start}.")
    for operation in ("_refresh", "_forcemerge?max_num_segments=1", "_refresh"):
        client.send_request(f"/{index_name}/{operation}", b"")


def search_index(client: HttpClient, index_name: str, text_field: str, query: str) -> bytes:
    """Return ten results by BM25, each with its URL, its title and one highlighted fragment."""
    highlight = {
        "number_of_fragments": 1,
        "fragment_size": 240,
        "max_analyzer_offset": _MAX_HIGHLIGHTED_LENGTH,
    }
    body = {
        "query": {"multi_match": {"query": query, "fields": ["title", text_field], "type": "most_fields"}},
        "_source": ["url", "title"],
        "highlight": highlight | {"fields": {text_field: {}}},
    }
    return client.send_request(f"/{index_name}/_search", body)


def _write_configuration(home: Path, state_directory: Path) -> None:
    """Copy the default configuration, without the JVM options that write logs into the read-only `home`."""
    shutil.copytree(home / "config", state_directory / "config", dirs_exist_ok=True)
    options_path = state_directory / "config/jvm.options"
    options = options_path.read_text().splitlines()
    options_path.write_text("\n".join(option for option in options if "logs/" not in option))

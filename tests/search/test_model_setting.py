import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants

from clustering.common.errors import UserError
from geniusfilter.operations import health
from geniusfilter.search.context import open_search_context
from geniusfilter.search.index import manager
from geniusfilter.search.related import find_related_pages
from tests.search.helpers import search_titles
from tests.support.corpus import generate_text, run_command
from tests.support.embeddings import write_model, write_tensors
from tests.support.factories import make_page


@pytest.fixture(autouse=True)
def workshop(enable_database_access):
    return make_page("Workshop", "We mend every automobile.")


@pytest.fixture
def hub(model_directory, monkeypatch, tmp_path):
    """A mock of huggingface.co that serves the tiny model under any name and revision."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name, revision = self.path.split("/")[:-3:-1]
            self.content = (model_directory / name).read_bytes()
            self.send_response(403 if server.is_blocked else 200)
            self.send_header("X-Repo-Commit", revision if revision != "main" else "0" * 40)
            self.send_header("ETag", hashlib.sha1(self.content).hexdigest())
            self.send_header("Content-Length", str(len(self.content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

        def log_message(self, *arguments):
            server.paths.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.is_blocked = [], False
        url = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


def test_the_model_is_downloaded_once_with_progress_and_never_by_a_search(hub):
    assert (search_titles("car"), hub.paths) == ([], [])
    stages = set()
    manager.update_index(lambda stage, done, total: stages.add(stage))
    assert search_titles("car") == ["Workshop"]
    assert "Downloading the embedding model (MB)" in stages
    assert health.check_embeddings().level == "good"
    hub.paths.clear()
    make_page("Canteen", "The meal is in the library.")
    manager.update_index()
    assert (search_titles("dinner"), hub.paths) == (["Canteen"], [])


def test_after_a_failed_download_keywords_work_and_only_doctor_tries_again_at_once(hub):
    hub.is_blocked = True
    manager.update_index()
    assert (search_titles("automobile"), search_titles("car")) == (["Workshop"], [])
    check = health.check_embeddings()
    assert check.state == "Keywords only"
    assert "could not be downloaded from huggingface.co: 403" in check.detail
    hub.is_blocked = False
    manager.update_index()
    assert search_titles("car") == []
    findings = json.loads(run_command("doctor", "--json"))
    assert "On. The model is minishlab/potion-retrieval-32M." in str(findings)
    assert search_titles("car") == ["Workshop"]


def test_the_setting_applies_to_the_next_search(model_directory, monkeypatch):
    monkeypatch.chdir(model_directory.parent)
    run_command("config", "embedding_model", model_directory.name)
    assert run_command("config", "embedding_model").strip() == str(model_directory)
    assert search_titles("car") == ["Workshop"]
    run_command("config", "embedding_model", "OFF")
    assert (search_titles("car"), health.check_embeddings().state) == ([], "Off")


def test_the_panel_applies_the_setting_and_shows_the_state(admin_client, model_directory):
    manager.update_index()
    assert "Keywords only" in admin_client.get("/admin/").text
    assert 'name="embedding_model" value="auto"' in admin_client.get("/admin/settings/").text
    admin_client.post(
        "/admin/settings/", {"name": "A", "retention_days": 9, "embedding_model": model_directory}
    )
    assert search_titles("car") == ["Workshop"]


@pytest.mark.parametrize(
    ("value", "message"), [("/no/such/directory", "existing directory"), (".", "must contain")]
)
def test_an_invalid_setting_is_refused(value, message):
    with pytest.raises(UserError, match=message):
        run_command("config", "embedding_model", value)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "tokenizer.json").unlink(), "must contain"),
        (lambda path: (path / "tokenizer.json").write_text("{"), "does not hold a static embedding model"),
        (lambda path: write_tensors(path, a=np.zeros(2, "<f4"), b=np.zeros(2, "<f4")), "has 2 tensors"),
        (lambda path: write_tensors(path, embeddings=np.zeros((3, 8), "<f4")), "but 3 vectors"),
    ],
)
def test_a_damaged_model_leaves_keyword_search_and_is_explained(tmp_path, damage, message):
    run_command("config", "embedding_model", write_model(tmp_path))
    damage(tmp_path)
    manager.update_index()
    assert (search_titles("automobile"), search_titles("car")) == (["Workshop"], [])
    assert message in health.check_embeddings().detail


def test_without_a_model_related_pages_share_keywords():
    pages = [
        make_page(f"{subject} {n}", generate_text(subject, n))
        for subject in ("garden", "baking")
        for n in range(3)
    ]
    related = find_related_pages(pages[0].pk, open_search_context())
    assert {result.title for result in related} == {"garden 1", "garden 2"}

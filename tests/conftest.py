import os
import shutil
import uuid

import pytest
from playwright.sync_api import sync_playwright

from clustering.models import CollectionState
from geniusfilter.operations import configuration
from tests.support.browser import CHROMIUM_FLAGS, USER_AGENT
from tests.support.embeddings import write_model
from tests.support.install import Install
from tracker import keys, visitors

# Their tests start servers, or add and cluster a collection each.
END_TO_END_PACKAGES = ("faults", "upgrade", "site", "panel", "evaluation")


@pytest.fixture(autouse=True)
def data_dir(settings, tmp_path_factory):
    settings.DATA_DIR = tmp_path_factory.mktemp("data")
    return settings.DATA_DIR


@pytest.fixture(autouse=True)
def fresh_limits():
    visitors.daily_event_counts.clear()


@pytest.fixture(autouse=True)
def renew_collection_identity(request):
    """Each test rolls back to the same revision, so process caches need a new database identity."""
    if request.node.get_closest_marker("django_db") or {"db", "transactional_db"} & {*request.fixturenames}:
        request.getfixturevalue("db")
        CollectionState.objects.update(identity=uuid.uuid4())


@pytest.fixture(scope="session")
def model_directory(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def embedding_model(db, model_directory):
    """Make search use the tiny model of `tests.support.embeddings`."""
    configuration.set_value("embedding_model", str(model_directory))


@pytest.fixture
def install(tmp_path):
    with Install(tmp_path) as install:
        yield install


@pytest.fixture(scope="session")
def chromium():
    """Return the path of the Chromium executable."""
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        "Chromium is not on PATH; install it or set CHROMIUM"
    )


@pytest.fixture(scope="session")
def browser(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """A Playwright page in a fresh profile."""
    context = browser.new_context(user_agent=USER_AGENT)
    yield context.new_page()
    context.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
        if "install" in item.fixturenames or item.path.parent.name in END_TO_END_PACKAGES:
            item.add_marker("slow")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("no_skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


@pytest.fixture
def clock(monkeypatch):
    """A fake clock for the tracker. It starts at midnight, so that a test stays within one day."""

    class Clock:
        ms = (keys.get_time_ms() // keys.DAY_MS + 1) * keys.DAY_MS

        def add_seconds(self, seconds):
            self.ms += round(seconds * 1000)

    clock = Clock()
    monkeypatch.setattr(keys, "get_time_ms", lambda: clock.ms)
    return clock

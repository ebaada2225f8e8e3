import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from django.test import Client
from playwright.sync_api import expect
from typing_extensions import override

from geniusfilter.search.index import manager
from tests.support.browser import USER_AGENT
from tests.support.factories import make_page, publish_topics

# Match Playwright's default action timeout, because the machine may be under load.
expect.set_options(timeout=30_000)

FRUITS = [
    "apple",
    "apricot",
    "cherry",
    "date",
    "fig",
    "lime",
    "medlar",
    "olive",
    "peach",
    "pear",
    "plum",
    "sloe",
]


@pytest.fixture
def collection(db):
    """A small collection in two topics, one with a subtopic, and a page in each pseudo-topic."""
    orchard = [
        make_page(f"Growing {fruit}", f"Plant the {fruit} tree in autumn. Prune {fruit} when {fruit} rests.")
        for fruit in FRUITS
    ]
    pages = SimpleNamespace(
        compost=make_page("Making compost", "Turn the heap monthly and keep it damp. Spread it in autumn."),
        comets=make_page("Comets", "A telescope shows the tail of a comet best on dark autumn nights."),
        parking=make_page("Parking rules", "Leave your bicycle in the yard."),
        minutes=make_page("Meeting minutes", "The committee approved the budget."),
        orchard=orchard,
    )
    pages.topics = publish_topics(
        {"Gardening": [pages.compost], "Gardening/Orchards": orchard, "Astronomy": [pages.comets]},
        irrelevant=[pages.parking],
    )
    manager.update_index()
    return pages


@pytest.fixture
def browser_client(db):
    """A test client with a browser's User-Agent, so that it is tracked."""
    return Client(headers={"User-Agent": USER_AGENT})


@pytest.fixture
def open_tab(browser, live_server):
    """A factory of tabs, each in a new profile, with `live_server` as base URL. Fails on a page error."""
    contexts, errors = [], []

    def create_tab(**options):
        contexts.append(browser.new_context(user_agent=USER_AGENT, base_url=live_server.url, **options))
        tab = contexts[-1].new_page()
        tab.on("pageerror", errors.append)
        tab.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        return tab

    yield create_tab
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def site_tab(open_tab):
    return open_tab()


@pytest.fixture
def external_site():
    """An HTTP server on another origin. `pages` maps paths to HTML; `requests` records request headers."""
    state = SimpleNamespace(pages={}, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.headers)
            page = state.pages.get(self.path.partition("?")[0])
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write((page or "").encode())

        @override
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        state.origin = f"http://127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()

"""Every panel URL gives the expected status for GET, and no template prints an undefined variable."""

import re
from copy import deepcopy

import pytest
from django.urls import resolve, reverse

from clustering.models import ClusteringRun, CollectionState
from geniusfilter.ingest.models import Source
from geniusfilter.jobs.queue import enqueue_job
from tests.panel.support import get_text
from tests.panel.test_access import iter_routes
from tests.panel.test_tuning import PREVIEW_VALUES

# The title of each screen whose URL has no argument.
SCREEN_TITLES = {
    "today": "Today",
    "review": "Review",
    "disappointing": "Review",
    "failed_searches": "Failed searches",
    "missing_content": "Failed searches",
    "synonym_proposals": "Failed searches",
    "trial": "Is it working?",
    "logs": "Logs and intents",
    "log_settings": "Logs and intents",
    "log_times": "Logs and intents",
    "intents": "Logs and intents",
    "sources": "Sources",
    "add_source": "Add a source",
    "topics": "Topics",
    "map": "Map",
    "inspector": "Page inspector",
    "results": "Search results",
    "rules": "Search results",
    "tuning": "Tuning",
    "runs": "Runs",
    "settings": "Settings",
}
# Optional arguments of included templates, the inspector's empty search box, and Unfold's own variables.
OPTIONAL_VARIABLES = {"interval_seconds", "label", "label_suffix", "query"}
OPTIONAL_VARIABLES |= {"is_fullwidth", "user.avatar_url", "user.get_full_name.0"}
POST_ONLY_VIEWS = {
    "dismiss_synonym",
    "add_pin",
    "add_synonym",
    "create_topic",
    "decide",
    "dismiss",
    "find_intents",
    "import_logs",
    "look_again",
    "push_token",
    "run_now",
    "start_trial",
    "stop_trial",
    "upload_logs",
}


class UndefinedVariableRecorder(str):
    """A `string_if_invalid` that records the names. Django formats it with `%` if it contains "%s"."""

    def __init__(self, value):
        self.names = set()

    def __mod__(self, variable):
        self.names.add(str(variable))
        return ""


@pytest.fixture
def undefined_variables(settings):
    recorder, templates = UndefinedVariableRecorder("%s"), deepcopy(settings.TEMPLATES)
    engine = next(engine for engine in templates if engine["BACKEND"].endswith("DjangoTemplates"))
    engine["OPTIONS"]["string_if_invalid"] = recorder
    settings.TEMPLATES = templates
    return recorder.names


def assert_screen_renders(client, url, title):
    response = client.get(url)
    assert response.status_code == 200, url
    assert title in re.search(r"<title>(.*?)</title>", get_text(response))[1], url
    assert '<main class="panel">' in response.text, url


@pytest.mark.slow
def test_every_url_without_arguments_has_the_expected_status_on_an_empty_install(admin_client):
    statuses = {
        resolve(url).view_name: admin_client.get(url).status_code
        for url in iter_routes()
        if url.startswith("/admin/") and "<" not in url
    }
    expected = dict.fromkeys([*SCREEN_TITLES, "choose_page"], 200) | dict.fromkeys(POST_ONLY_VIEWS, 405)
    assert {name[6:]: status for name, status in statuses.items() if name.startswith("panel:")} == expected
    for name in ("auth_user_changelist", "auth_user_add", "auth_group_changelist", "auth_group_add"):
        assert statuses[f"admin:{name}"] == 200, name
    assert max(statuses.values()) < 500
    for name, title in SCREEN_TITLES.items():
        assert_screen_renders(admin_client, reverse(f"panel:{name}"), title)


@pytest.mark.slow
def test_every_screen_renders_with_data(admin_client, topics, pages, post_action, undefined_variables):
    preview = post_action("tuning", **PREVIEW_VALUES, threshold=8).context["run"]
    post_action("run_now")
    post_action("look_again")
    post_action("start_trial", share=50)
    post_action("add_synonym", words="plot, garden")
    post_action("add_pin", query="oven", page=pages["b4"].pk)
    post_action("hide", pages["b5"].pk)
    source, run = Source.objects.get(), CollectionState.load().run
    assert run.kind == ClusteringRun.Kind.REFINE
    screens = [(name, [], {}, title) for name, title in SCREEN_TITLES.items()]
    screens += [
        ("source", [source.pk], {"reason": "ok"}, source.name),
        ("topic", ["garden"], {}, "Garden"),
        ("topic", ["irrelevant"], {}, "Irrelevant"),
        ("page", [pages["g0"].pk], {}, "Page inspector"),
        ("inspector", [], {"q": "compost"}, "Page inspector"),
        ("results", [], {"q": "compost"}, "Search results"),
        ("rules", [], {"list": "pins"}, "Search results"),
        ("rules", [], {"list": "hidden"}, "Search results"),
        ("preview", [preview.pk], {}, "Preview"),
        ("run", [run.pk], {}, str(run)),
        ("job", [enqueue_job("refine_topics").pk], {}, "Refine topics"),
    ]
    for name, arguments, query, title in screens:
        assert_screen_renders(admin_client, reverse(f"panel:{name}", args=arguments, query=query), title)
    assert undefined_variables <= OPTIONAL_VARIABLES

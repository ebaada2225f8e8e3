import pytest
from django.urls import reverse

from clustering.models import ClusteringSettings, Page
from tests.panel.support import store_dwell_times
from tests.support.corpus import SUBJECTS, add_records, make_records
from tests.support.factories import publish_topics, run_queued_jobs


@pytest.fixture
def post_action(admin_client):
    """POST to a panel URL as the admin, run the queued jobs, and follow the redirect."""

    def post_as_admin(name, /, *arguments, **data):
        response = admin_client.post(reverse(f"panel:{name}", args=arguments), data)
        run_queued_jobs()
        return admin_client.get(response.url, follow=True) if response.status_code == 302 else response

    return post_as_admin


@pytest.fixture
def get_screen(admin_client):
    def get_as_admin(name, /, *arguments, **query):
        response = admin_client.get(reverse(f"panel:{name}", args=arguments), query, follow=True)
        assert response.status_code == 200
        return response

    return get_as_admin


@pytest.fixture
def pages(db, tmp_path):
    """Thirty pages by last URL segment: g0 to g9 on gardens, a0… on astronomy, b0… on baking."""
    add_records(tmp_path, make_records())
    return {page.url.rpartition("/")[2]: page for page in Page.objects.all()}


@pytest.fixture
def topics(pages):
    """Garden, Astronomy and Baking, with g0, g1 and a0 misfiled under Baking. Their dwell times are short."""
    ClusteringSettings.objects.update_or_create(defaults={"preset": "paper", "observation_days": 0})
    members = {subject.title(): [subject[0] + str(n) for n in range(10)] for subject in SUBJECTS}
    for name, correct_topic in {"g0": "Garden", "g1": "Garden", "a0": "Astronomy"}.items():
        members[correct_topic].remove(name)
    topics = publish_topics(
        {topic: [pages[name] for name in names] for topic, names in members.items()}
        | {"Baking": [pages[name] for name in (*members["Baking"], "g0", "g1", "a0")]}
    )
    for topic, names in members.items():
        store_dwell_times([pages[name] for name in names], topics[topic], 90)
    store_dwell_times([pages["g0"], pages["g1"]], topics["Baking"], 3)
    store_dwell_times([pages["a0"]], topics["Baking"], 12)
    return topics

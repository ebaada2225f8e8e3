import pytest

from tests.support.factories import make_page, publish_topics


@pytest.fixture
def page(db):
    return make_page("Tennis", "Rackets and balls.")


@pytest.fixture
def topic(page):
    return publish_topics({"Sport": [page]})["Sport"]

import itertools

import pytest

from tests.support.corpus import add_records, make_records, run_command


@pytest.fixture
def collection(db, tmp_path):
    """Thirty pages in the topics garden, astronomy and baking, under the preset `paper`."""
    add_records(tmp_path, make_records())
    run_command("config", "preset", "paper")
    run_command("cluster", "--names", "Garden,Astronomy,Baking")


@pytest.fixture
def import_visits(tmp_path):
    """A function that imports `visitor_count` visits to each of `page_names`, each by a new visitor."""
    visitor_ids = itertools.count()

    def import_visits(topic_slug, page_names, seconds, visitor_count=1, at=""):
        rows = [
            f"https://example.org/{page_name},v{next(visitor_ids)},{seconds},{topic_slug},{at}"
            for page_name in page_names
            for _ in range(visitor_count)
        ]
        path = tmp_path / "visits.csv"
        path.write_text("\n".join(["url,visitor,seconds,topic,at", *rows]))
        run_command("importvisits", path)

    return import_visits

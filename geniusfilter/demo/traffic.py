"""Simulates the demo's visitors. Each searches for the topic of one package and opens pages of that topic."""

from collections import Counter
from datetime import datetime, timedelta
from ipaddress import IPv4Address

import numpy as np

from clustering import snapshot_cache
from clustering.models import Page
from geniusfilter.demo.reference import LATE_PACKAGE, get_package_name
from geniusfilter.evaluation.simulated_visitors import sample_dwell_times
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import Search
from tracker.searches import SimulatedSearch, store_simulated_searches

PAGES_PER_VISITOR = 4
MIN_READ_SECONDS = 20
# The ratio of visitors with the "trained" dwell time model. The others use the noisier "real" model.
TRAINED_VISITOR_RATIO = 0.6
# The ratio of pages that are irrelevant to every visitor, which fill the "irrelevant" pseudo-topic.
IRRELEVANT_PAGE_RATIO = 0.02
# Queries and their outcomes, which fill the panel's list of failed searches.
FAILED_SEARCHES = {
    "cronjob": Search.Outcome.NO_RESULTS,
    "kubernetes": Search.Outcome.NO_RESULTS,
    "piechart": Search.Outcome.NO_RESULTS,
    "send attachment": Search.Outcome.NO_CLICKS,
    "getting started": Search.Outcome.NO_CLICKS,
    "install": Search.Outcome.ABANDONED,
}
FAILED_SEARCH_RATIO = 0.15


def simulate_visits(
    visitor_count: int, start: datetime, duration: timedelta, seed: int
) -> list[ImportedVisit]:
    """Store the searches and visits of `visitor_count` visitors who arrive within `duration` of `start`."""
    snapshot, rng = snapshot_cache.get_published_snapshot(), np.random.default_rng(seed)
    package_by_page = {
        page_id: get_package_name(url) for page_id, url in Page.objects.filter_live().values_list("id", "url")
    }
    irrelevant_ids = set(sorted(package_by_page)[:: round(1 / IRRELEVANT_PAGE_RATIO)])
    topic_by_package = _map_packages_to_topics(snapshot, package_by_page)
    visits, searches = [], []
    for index in range(visitor_count):
        visitor, at = f"simulated-{seed}-{index}", start + duration * rng.random()
        topic = topic_by_package[rng.choice(sorted(topic_by_package))]
        page_ids = rng.choice(snapshot.get_page_ids(topic.id), PAGES_PER_VISITOR).tolist()
        is_relevant = np.array(
            [
                topic_by_package.get(package_by_page[page_id]) == topic and page_id not in irrelevant_ids
                for page_id in page_ids
            ]
        )
        is_trained = rng.random() < TRAINED_VISITOR_RATIO
        dwell_times = sample_dwell_times("trained" if is_trained else "real", is_relevant, rng).tolist()
        outcome = Search.Outcome.READ if max(dwell_times) >= MIN_READ_SECONDS else Search.Outcome.ABANDONED
        searches.append(SimulatedSearch(visitor, topic.name, outcome, at))
        if rng.random() < FAILED_SEARCH_RATIO:
            query = str(rng.choice(list(FAILED_SEARCHES)))
            searches.append(SimulatedSearch(visitor, query, FAILED_SEARCHES[query], at))
        for page_id, seconds in zip(page_ids, dwell_times, strict=True):
            visits.append(ImportedVisit(page_id, visitor, seconds, topic.id, at=at))
            at += timedelta(seconds=seconds)
    store_visits(visits, simulated=True)
    store_simulated_searches(searches)
    return visits


def format_access_log(visits: list[ImportedVisit]) -> str:
    """Format `visits` in the Common Log Format, with IP addresses reserved by RFC 2544."""
    urls = dict(Page.objects.values_list("id", "url"))
    visitors = dict.fromkeys(visit.visitor for visit in visits)
    ip_addresses = {visitor: IPv4Address("198.18.0.1") + index for index, visitor in enumerate(visitors)}
    return "".join(
        f"{ip_addresses[visit.visitor]} - - [{visit.at:%d/%b/%Y:%H:%M:%S %z}] "
        f'"GET {urls[visit.page_id]} HTTP/1.1" 200 9\n'
        for visit in visits
    )


def _map_packages_to_topics(
    snapshot: snapshot_cache.PublishedSnapshot, package_by_page: dict[int, str]
) -> dict[str, snapshot_cache.PublishedTopic]:
    """Map each package but `LATE_PACKAGE` to the top-level topic that contains most of its pages."""
    page_counts = Counter(
        (package, topic)
        for page_id, package in package_by_page.items()
        if (topic := snapshot.get_top_level_topic(page_id))
    )
    return {
        package: topic
        for (package, topic), _ in reversed(page_counts.most_common())
        if package != LATE_PACKAGE
    }

"""Create pages and topics directly in the database, and run queued jobs in process."""

import numpy as np
from django.utils.text import slugify

from clustering import runs
from clustering.algorithms.types import IRRELEVANT
from clustering.assignments import Assignments, StoredTopic
from clustering.models import ClusteringRun, CollectionState, Page
from geniusfilter.jobs import runner
from geniusfilter.models import Job


def make_page(title, text="", **fields):
    url = fields.pop("url", f"https://example.org/{slugify(title, allow_unicode=True)}")
    fields.setdefault("words", len(text.split()))
    with CollectionState.start_revision() as revision:
        return Page.objects.create(
            key=Page.compute_key(url), url=url, title=title, text=text, revision=revision, **fields
        )


def publish_topics(members, irrelevant=()):
    """Publish `members`, such as `{"Sport": [pages], "Sport/Tennis": [pages]}`. Return topics by path."""
    topics, tree = {}, []
    topic_by_page = {page.pk: IRRELEVANT for page in irrelevant}
    for path, pages in members.items():
        parent, _, name = path.rpartition("/")
        topics[path] = runs.create_topic(name)
        tree.append(StoredTopic(topics[path].pk, topics[parent].pk if parent else None, name))
        topic_by_page |= {page.pk: topics[path].pk for page in pages}
    assignments = Assignments(tree).select_pages(np.array(list(topic_by_page), dtype=np.int64))
    assignments.assigned_topics[:] = assignments.initial_topics[:] = list(topic_by_page.values())
    assignments.is_clustered[:] = True
    runs.publish_run(
        runs.store_run(
            ClusteringRun(kind=ClusteringRun.Kind.CLUSTER, parent=CollectionState.load().run), assignments
        )
    )
    return topics


def run_queued_jobs():
    """Run jobs until the queue is empty, including jobs that they enqueue."""
    while job := Job.objects.filter(state=Job.State.QUEUED).order_by("id").first():
        runner.execute_job(job.pk)

import html
import uuid

from django.contrib.auth.models import Permission, User

from clustering import snapshot_cache
from clustering.models import Page
from tracker.bulk_visits import ImportedVisit, store_visits


def store_dwell_times(pages, topic, seconds, visitor_count=5):
    store_visits(
        ImportedVisit(page.pk, uuid.uuid4().hex, seconds, topic.pk)
        for page in pages
        for _ in range(visitor_count)
    )


def get_page_topics():
    """Return each live page's top-level topic name, or else its state, by the last segment of its URL."""
    snapshot = snapshot_cache.get_published_snapshot()
    return {
        url.rpartition("/")[2]: topic.name
        if (topic := snapshot.get_top_level_topic(page))
        else snapshot.get_page_state(page)
        for page, url in Page.objects.filter_live().values_list("id", "url")
    }


def get_listed_moves(response):
    """Return the (page name, source, target) of each move that `response` lists."""
    changes = response.context["changes"]
    return {(item.page.url.rpartition("/")[2], item.source, item.target) for item in changes}


def get_text(response):
    return " ".join(html.unescape(response.text).split())


def create_staff_user(*permissions):
    user = User.objects.create_user("-".join(["staff", *permissions]), is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    return user


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()

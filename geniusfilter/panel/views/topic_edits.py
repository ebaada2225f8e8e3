"""Starts the jobs that merge, split and create topics."""

from collections.abc import Sequence

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from clustering.common.errors import UserError
from clustering.snapshot_cache import PublishedSnapshot, PublishedTopic, get_published_snapshot
from geniusfilter.panel.forms import IdField, NameForm
from geniusfilter.panel.models import CURATE
from geniusfilter.panel.pseudo_topics import get_open_proposals
from geniusfilter.panel.views import jobs
from geniusfilter.panel.views.base import handle_action, validate_form

MAX_SPLIT_PARTS = 20


class MergeForm(forms.Form):
    into = IdField(label="Topic")


class SplitForm(forms.Form):
    parts = forms.IntegerField(label="Number of parts", min_value=2, max_value=MAX_SPLIT_PARTS, initial=2)
    names = forms.CharField(
        label="Or their names", required=False, max_length=2000, help_text="Two or more, separated by commas."
    )

    def clean_names(self) -> list[str]:
        names = [name.strip() for name in self.cleaned_data["names"].split(",") if name.strip()]
        if len(names) == 1:
            raise forms.ValidationError("Give two or more names, separated by commas.")
        return names


class NewTopicForm(NameForm):
    parent = IdField(required=False)


class ProposalForm(forms.Form):
    # A proposal is identified by the id of its first page.
    proposal = IdField(required=False)


@handle_action(CURATE)
def merge_topic(request: HttpRequest, slug: str) -> HttpResponse:
    target_id = validate_form(MergeForm(request.POST))["into"]
    topic = get_topic_or_404(get_published_snapshot(), slug)
    if target_id in topic.subtree:
        raise UserError(f"{topic.name} cannot be merged into itself or into one of its own subtopics.")
    next_url, username = reverse("panel:topic", args=[slug]), request.user.get_username()
    return jobs.start_job("merge_topics", next_url, topic=topic.id, into=target_id, admin=username)


@handle_action(CURATE)
def split_topic(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = get_published_snapshot()
    topic, options = get_topic_or_404(snapshot, slug), validate_form(SplitForm(request.POST))
    if topic.parent is None:
        next_url = reverse("panel:topics")
    else:
        next_url = reverse("panel:topic", args=[snapshot.topics[topic.parent].slug])
    username = request.user.get_username()
    return jobs.start_job("split_topic", next_url, topic=topic.id, admin=username, **options)


@handle_action(CURATE)
def create_topic(request: HttpRequest) -> HttpResponse:
    """Create an empty topic or, with the parameter `proposal`, a proposed one."""
    first_page_id, next_url = validate_form(ProposalForm(request.POST))["proposal"], reverse("panel:topics")
    if first_page_id is None:
        return start_topic_creation(request, [], next_url)
    for proposal in get_open_proposals(get_published_snapshot()):
        if proposal["pages"][0] == first_page_id:
            return start_topic_creation(request, proposal["pages"], next_url, proposal["keywords"])
    raise UserError("That topic is no longer proposed.")


def start_topic_creation(
    request: HttpRequest, page_ids: Sequence[int], next_url: str, keywords: Sequence[str] = ()
) -> HttpResponse:
    values, username = validate_form(NewTopicForm(request.POST)), request.user.get_username()
    if is_name_taken(get_published_snapshot(), values["name"], values["parent"]):
        raise UserError(f"There is already a topic called {values['name']}.")
    return jobs.start_job(
        "create_topic", next_url, **values, members=page_ids, keywords=keywords, admin=username
    )


def get_topic_or_404(snapshot: PublishedSnapshot, slug: str) -> PublishedTopic:
    if topic := snapshot.find_topic(slug):
        return topic
    raise Http404(f"No published topic has the slug {slug!r}.")


def is_name_taken(
    snapshot: PublishedSnapshot, name: str, parent_id: int | None, excluded_id: int | None = None
) -> bool:
    """Return True if a child of `parent_id` other than `excluded_id` has `name`, ignoring case."""
    siblings = snapshot.get_children(parent_id)
    return any(topic.name.casefold() == name.casefold() for topic in siblings if topic.id != excluded_id)

"""The serializers of the API.

Request serializers validate input. Response serializers only define the OpenAPI schema, because serializing
with them would take longer than the search. Component names are public: a renamed class must keep its own.
"""

import math
from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from typing_extensions import override

from geniusfilter.search.query.parser import MAX_QUERY_LENGTH
from geniusfilter.search.service import MAX_RESULTS

MAX_INTEGER = 999_999_999


class RawStringField(serializers.CharField):
    """Accepts any string unchanged, even one with null characters."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(default="", allow_blank=True, trim_whitespace=False, **kwargs)
        self.validators = []


class FlagField(serializers.BooleanField):
    """Treats every value but "0", "false", "no" and "off" as true."""

    @override
    def to_internal_value(self, data: Any) -> bool:
        return data.lower() not in ("0", "false", "no", "off")


class StrictBooleanField(serializers.BooleanField):
    """Accepts only a JSON boolean."""

    @override
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            self.fail("invalid")
        return data


class StrictFloatField(serializers.FloatField):
    """Accepts only a finite JSON number."""

    @override
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, str | bool) or not math.isfinite(number := super().to_internal_value(data)):
            self.fail("invalid")
        return number


class SearchQuerySerializer(serializers.Serializer):
    q = RawStringField(
        help_text='Words, "phrases", -words, OR and filters such as site:, in up to '
        f"{MAX_QUERY_LENGTH} characters. A topic's name or alias lists that topic."
    )
    topic = RawStringField(
        help_text="A topic's slug, `irrelevant` or `unsorted`. Filters `q`, or lists the topic without `q`."
    )
    type = RawStringField(help_text="This and the next four filter as the operators of the same names do.")
    language = RawStringField(help_text="An ISO 639 code.")
    source = RawStringField(help_text="A source's slug.")  # type: ignore[assignment]
    after = RawStringField(help_text="The first date to include: YYYY-MM-DD, YYYY-MM or YYYY.")
    before = RawStringField(help_text="The first date to leave out.")
    sort = serializers.ChoiceField(
        ["relevance", "date"], default="relevance", help_text="By date, the newest come first."
    )
    page = serializers.IntegerField(default=1, min_value=1, max_value=MAX_INTEGER, help_text="1-based.")
    limit = serializers.IntegerField(
        default=10,
        min_value=1,
        max_value=MAX_INTEGER,
        help_text=f"Results per page, capped at {MAX_RESULTS}.",
    )
    correct = FlagField(default=True, help_text="Whether to correct typos.")
    fold = FlagField(default=True, help_text="Whether to collapse near-duplicates.")
    # Off by default: a client that receives its cookie with page 1 would get another order on page 2.
    explore = FlagField(
        default=False,
        help_text="Whether a topic's first page includes some rarely visited pages, chosen by the "
        "visitor's cookie. Send the same cookie for every page.",
    )


class SuggestQuerySerializer(serializers.Serializer):
    q = RawStringField(help_text="The query so far. Its last word may be unfinished, unless a space follows.")
    topic = RawStringField(help_text="Restricts the suggestions to the topic with this slug.")
    labels = FlagField(default=False, help_text="Whether to include `labels`.")


class TimeReportSerializer(serializers.Serializer):
    ms = StrictFloatField(min_value=0, help_text="Focused milliseconds so far: a total, not a delta.")
    left = StrictBooleanField(
        default=False, help_text="The visitor continued to the original page, so the dwell time is unknown."
    )


# `ingest.sources.records` validates each pushed page, because an invalid one is skipped, not rejected.
class PushedPageSerializer(serializers.Serializer):
    url = serializers.URLField()
    title = serializers.CharField(required=False)
    text = serializers.CharField(help_text="Plain text.")


class SkippedPageSerializer(serializers.Serializer):
    item = serializers.CharField(help_text="The page's URL, or else its position in the request.")
    reason = serializers.CharField()


class PushOutcomeSerializer(serializers.Serializer):
    added = serializers.IntegerField()
    updated = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    skipped = serializers.IntegerField()
    reasons = SkippedPageSerializer(many=True)


@extend_schema_serializer(component_name="Problem")
class ErrorSerializer(serializers.Serializer):
    detail = serializers.CharField(help_text="The error message.")


class SectionLocationSerializer(serializers.Serializer):
    title = serializers.CharField(help_text="Plain text. It may be empty for a page of a PDF.")
    anchor = serializers.CharField(help_text="The fragment identifier in the original page, or empty.")
    page_number = serializers.IntegerField(allow_null=True, help_text="1-based, for a PDF or slides.")


class SectionSerializer(SectionLocationSerializer):
    open_url = serializers.CharField(help_text="Like the result's, but for this section.")
    snippet = serializers.CharField(help_text="Like the result's, but from this section.")


class TranslationSerializer(serializers.Serializer):
    language = serializers.CharField(help_text="A language tag, such as `de` or `pt-BR`.")
    title = serializers.CharField()
    url = serializers.CharField()
    open_url = serializers.CharField()


class ResultSerializer(serializers.Serializer):
    url = serializers.CharField(
        help_text="The original URL. For a page of a directory source, a path on this site."
    )
    title = serializers.CharField(help_text="Plain text.")
    snippet = serializers.CharField(help_text="HTML: escaped text, with the matches in `<mark>`.")
    topic = serializers.CharField(
        allow_null=True, help_text="The slug of the topic it is listed under, else of its top-level topic."
    )
    open_url = serializers.CharField(help_text="A path on this site that opens the page and times the visit.")
    subtopic = serializers.CharField(
        allow_null=True, help_text="The slug of the deepest topic below `topic` that contains the page."
    )
    state = serializers.ChoiceField(["placed", "irrelevant", "unsorted"])
    type = serializers.CharField(help_text="As for the `type:` operator.")
    language = serializers.CharField(
        help_text="The ISO 639 code of the language that the page is written in."
    )
    date = serializers.DateField(
        allow_null=True, help_text="The first day, if only a year or a month is known."
    )
    translations = TranslationSerializer(many=True, help_text="The same page in other languages.")
    position = serializers.IntegerField(help_text="The 1-based rank over all pages of results.")
    pinned = serializers.BooleanField(help_text="Whether an admin pinned the page to this query.")
    folded = serializers.IntegerField(help_text="The number of near-duplicates collapsed into this result.")
    section = SectionSerializer(allow_null=True, help_text="The section that `snippet` comes from.")
    more_sections = SectionSerializer(many=True, help_text="Up to three other sections that match.")


class ExtractedAnswerSerializer(serializers.Serializer):
    text = serializers.CharField(help_text="Plain text: sentences quoted from the first result.")
    url = serializers.CharField(help_text="This and the other fields are those of that result.")
    title = serializers.CharField()
    open_url = serializers.CharField()
    section = SectionSerializer(allow_null=True)


class TopicCountSerializer(serializers.Serializer):
    slug = serializers.CharField()
    name = serializers.CharField()
    count = serializers.IntegerField(help_text="The number of pages, including those of subtopics.")


class SuggestedTopicSerializer(TopicCountSerializer):
    results = ResultSerializer(many=True, help_text="Its three best pages.")


class FacetCountSerializer(serializers.Serializer):
    value = serializers.CharField()
    count = serializers.IntegerField()


class FacetsSerializer(serializers.Serializer):
    type = FacetCountSerializer(many=True)
    language = FacetCountSerializer(many=True)
    source = FacetCountSerializer(many=True)  # type: ignore[assignment]
    year = FacetCountSerializer(many=True)


@extend_schema_serializer(component_name="Answer")
class SearchResponseSerializer(serializers.Serializer):
    total = serializers.IntegerField(help_text="The number of results over all pages.")
    results = ResultSerializer(many=True)
    answer = ExtractedAnswerSerializer(
        allow_null=True, help_text="For a question, if one passage clearly leads."
    )
    topics = TopicCountSerializer(
        many=True, help_text="Top-level topics with matches, then the subtopics of `topic`."
    )
    subtopics = TopicCountSerializer(
        many=True, help_text="Up to four subtopics of the first results. Empty if `topic` is set."
    )
    suggested_topic = SuggestedTopicSerializer(
        allow_null=True, help_text="On page 1, a topic that a short query means without naming it."
    )
    facets = FacetsSerializer(help_text="The number of results with each value, for up to 50 values.")
    query = serializers.CharField()
    corrected = serializers.CharField(
        allow_null=True, help_text="The spelling-corrected query that was run instead."
    )
    suggestion = serializers.CharField(
        allow_null=True, help_text='Another spelling to offer as "did you mean". It was not run.'
    )
    excluded = serializers.ListField(
        child=serializers.CharField(), help_text="The words and phrases that the query excludes with a minus."
    )
    without_exclusions = serializers.CharField(
        allow_null=True, help_text="The query without `excluded`. Null if that is empty or the whole query."
    )
    partial = serializers.BooleanField(help_text="True if no page matches all the terms of a short query.")  # type: ignore[assignment]
    topic = serializers.CharField(
        allow_null=True, help_text="The topic that the query named or was narrowed to."
    )
    page = serializers.IntegerField()
    last_page = serializers.IntegerField()


class KeyPageSerializer(serializers.Serializer):
    url = serializers.CharField()
    title = serializers.CharField()


class TopicSerializer(TopicCountSerializer):
    parent = serializers.CharField(allow_null=True, help_text="A slug; null at the top level.")  # type: ignore[assignment]
    description = serializers.CharField(help_text="One line of plain text. May be empty.")
    key_pages = KeyPageSerializer(many=True, help_text="Up to three pages to start with, best first.")


class TopicsSerializer(serializers.Serializer):
    results = TopicSerializer(many=True, help_text="Parents come before their children.")


class SuggestionSerializer(serializers.Serializer):
    text = serializers.CharField(help_text="A topic's name or a page's title, as plain text.")
    kind = serializers.ChoiceField(["topic", "page"])
    url = serializers.CharField(help_text="A path on this site. That of a page times the visit.")
    snippet = serializers.CharField(required=False, help_text="For a page, as in a search result.")
    section = SectionLocationSerializer(required=False, allow_null=True, help_text="For a page.")
    section_label = serializers.CharField(required=False, help_text="`section` as plain text, or empty.")


class SuggestionsSerializer(serializers.Serializer):
    results = SuggestionSerializer(many=True)
    labels = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        help_text="`list`, `topic` and `count`: the text of a search box, translated by Accept-Language.",
    )

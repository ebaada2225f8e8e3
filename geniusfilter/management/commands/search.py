from argparse import ArgumentParser
from html import unescape
from typing import Any

from django.urls import set_urlconf
from django.utils.html import strip_tags

from clustering.common.errors import UserError
from geniusfilter.ingest.page_lookup import get_original_url
from geniusfilter.management import base
from geniusfilter.search.index import manager
from geniusfilter.search.ranking import statistics_cache
from geniusfilter.search.responses import SearchResponse, serialize_response
from geniusfilter.search.section_labels import format_section_label
from geniusfilter.search.service import MAX_RESULTS, search_pages


class Command(base.ProductCommand):
    help = "Search the collection"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("query", nargs="+", help="quote it if it has a minus or a phrase")
        parser.add_argument(
            "--limit", type=int, default=10, metavar="N", help=f"results on a page, at most {MAX_RESULTS}"
        )
        parser.add_argument("--page", type=int, default=1, metavar="N")
        parser.add_argument("--topic", metavar="SLUG", help="search only this topic")
        parser.add_argument("--sort", choices=("relevance", "date"), default="relevance")
        parser.add_argument("--json", action="store_true", help="print the API's answer")

    def handle(self, *, query: list[str], limit: int, page: int, topic: str | None, **options: Any) -> None:
        if limit < 1 or page < 1:
            raise UserError("--limit and --page must be at least 1.")
        with self.show_progress() as progress:
            manager.update_index(progress)
        statistics_cache.refresh_dwell_statistics()
        # Only result URLs are reversed, and the URLconfs of the API and the panel are slow to import.
        set_urlconf("geniusfilter.web.urls")
        try:
            response = search_pages(
                " ".join(query), topic, page, limit, sort_by_date=options["sort"] == "date"
            )
        finally:
            set_urlconf(None)
        if options["json"]:
            self.write_json(serialize_response(response))
        else:
            self._write_results(response)

    def _write_results(self, response: SearchResponse) -> None:
        lines = [f"Showing results for “{response.corrected}”."] if response.corrected else []
        if response.suggested_query:
            lines.append(f"Did you mean “{response.suggested_query}”?")
        if response.excluded_terms:
            lines.append(f"Pages with “{'” or “'.join(response.excluded_terms)}” are left out.")
        if response.query_without_exclusions:
            lines.append(f"To include them, search for “{response.query_without_exclusions}”.")
        if response.partial and response.total:
            lines.append("No page has all of these words.")
        topic_suffix = f", topic {response.topic.name}" if response.topic else ""
        lines.append(f"{response.total or 'No'} result{'' if response.total == 1 else 's'}{topic_suffix}.")
        if answer := response.answer:
            lines += ["", f"Possible answer, from result {answer.result.position}:", f"   {answer.text}"]
        for result in response.results:
            topic = f"  [{result.topic.name}]" if result.topic else ""
            lines += ["", f"{result.position}. {result.title}{topic}", f"   {get_original_url(result.url)}"]
            lines[-1] += f"  ({result.date})" if result.date else ""
            if label := format_section_label(result.section, result.title):
                lines.append(f"   > {label}")
            lines.append(f"   {unescape(strip_tags(result.snippet))}")
            lines += [f"   Also: {format_section_label(section, '')}" for section in result.more_sections]
        self.stdout.write("\n".join(lines))

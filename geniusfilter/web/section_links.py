"""Translate the section in an open URL's query string to a fragment of the reader view or of the original."""

import re
from typing import NamedTuple

from django.http import QueryDict
from django.utils.encoding import iri_to_uri

from clustering.models import Page
from geniusfilter.ingest import sections
from geniusfilter.ingest.page_lookup import get_original_url, load_sections
from geniusfilter.search.highlighting.text_directives import build_text_directive
from geniusfilter.web.base import parse_positive_integer

_DIRECTIVE_VALUE_PATTERN = re.compile(r"[\w%.,~&=-]{1,4000}", re.ASCII)


class OpenedSection(NamedTuple):
    # See `sections.get_section_name`. Empty for the top of a page.
    name: str
    # The URL of the original page, with a fragment that leads to the section.
    original_url: str


class SectionReference(NamedTuple):
    """The inverse of `sections.build_section_suffix`. Invalid parameters count as absent."""

    section_index: int
    page_number: int | None
    text_directive: str

    @classmethod
    def from_query(cls, query: QueryDict) -> "SectionReference":
        text = query.get(sections.TEXT_PARAMETER, "")
        return cls(
            parse_positive_integer(query.get(sections.SECTION_PARAMETER)) or 0,
            parse_positive_integer(query.get(sections.PAGE_NUMBER_PARAMETER)),
            sections.TEXT_DIRECTIVE_PREFIX + text if _DIRECTIVE_VALUE_PATTERN.fullmatch(text) else "",
        )

    def build_reader_fragment(self) -> str:
        return sections.build_section_suffix(*self)[1]

    def resolve_section(self, page: Page) -> OpenedSection:
        """Find the section in `page`. Its text is loaded only if the reference has no page number."""
        page_sections = load_sections(page) if self.section_index and not self.page_number else []
        section = page_sections[self.section_index] if self.section_index < len(page_sections) else None
        title, anchor = (section.title, section.anchor) if section else ("", "")
        return OpenedSection(
            sections.get_section_name(title, anchor, self.page_number),
            get_original_url(page.url) + self._build_original_fragment(page, section),
        )

    def _build_original_fragment(self, page: Page, section: sections.Section | None) -> str:
        """Return the fragment, with its #, that opens the original of `page` at the section, or ""."""
        if page.kind == "pdf" and self.page_number:
            return f"#page={self.page_number}"
        if page.kind != "html" or "#" in page.url:
            return ""
        anchor, text_directive = "", self.text_directive
        if section:
            anchor = section.anchor
            first_line, _, following_text = section.text.partition("\n")
            # A section that resumes after a list has only the anchor of its heading, further up.
            if not text_directive and not (anchor and first_line.startswith(section.title[:20])):
                text_directive = build_text_directive(first_line, 0, following_text)
        return f"#{iri_to_uri(anchor)}{text_directive}" if anchor or text_directive else ""

"""The text that names a result's section, on the results page, in suggestions and in the `search` command."""

from django.utils.translation import gettext as _

from geniusfilter.search.responses import SectionLink


def format_section_label(section: SectionLink | None, page_title: str) -> str:
    """Return the title and page number of `section`. A title that only repeats `page_title` is omitted."""
    if section is None:
        return ""
    parts = [] if _repeats_title(section.title, page_title) else [section.title]
    if section.page_number:
        parts.append(_("Page %(number)s") % {"number": section.page_number})
    return " · ".join(filter(None, parts))


def _repeats_title(section_title: str, page_title: str) -> bool:
    """Return True if `page_title` is `section_title`, alone or followed by a separator and a site's name."""
    suffix = page_title.removeprefix(section_title)
    return suffix != page_title and (not suffix or suffix.startswith((" - ", " – ", " — ", " | ", " · ")))

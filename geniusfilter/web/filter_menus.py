"""The menus above the results that filter by a facet, and choose the order."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from django.utils.translation import gettext as _

from geniusfilter.search.facets import FacetCount
from geniusfilter.search.responses import SearchResponse
from geniusfilter.web.language import format_language_name

# Returns the URL of the current results with other values for some parameters.
UrlBuilder = Callable[..., str]


class MenuOption(NamedTuple):
    label: str
    url: str
    page_count: int | None = None


class FilterMenu(NamedTuple):
    label: str
    # Empty if the menu is at its default.
    selection: str
    options: list[MenuOption]


def build_filter_menus(
    search: SearchResponse, parameters: Mapping[str, object], build_url: UrlBuilder
) -> list[FilterMenu]:
    """Return the menus that offer a choice or are in use. `parameters` are those of the request."""
    labels = {"type": _("Type"), "language": _("Language"), "source": _("Source"), "year": _("Year")}
    menus = []
    for name, label in labels.items():
        counts, selection = search.facets.get(name, []), _describe_selection(name, parameters)
        if selection:
            reset_url = build_url(after="", before="") if name == "year" else build_url(**{name: ""})
            menus.append(FilterMenu(label, selection, [MenuOption(_("Any"), reset_url)]))
        elif len(counts) > 1 or (counts and name == "year" and counts[0].page_count < search.total):
            menus.append(FilterMenu(label, "", [_build_option(name, count, build_url) for count in counts]))
    is_by_date = parameters.get("sort") == "date"
    if is_by_date or (search.facets.get("year") and search.total > 1):
        options = [
            MenuOption(_("Best first"), build_url(sort="")),
            MenuOption(_("Newest first"), build_url(sort="date")),
        ]
        menus.append(FilterMenu(_("Order"), options[1].label if is_by_date else "", options))
    return menus


def _describe_selection(name: str, parameters: Mapping[str, object]) -> str:
    if name != "year":
        value = str(parameters.get(name, ""))[:40]
        return format_language_name(value) if name == "language" else value
    after, before = (str(parameters.get(bound, "")).strip() for bound in ("after", "before"))
    if after.isdecimal() and before == str(int(after) + 1):
        return after
    return f"{after} – {before}".strip() if after or before else ""


def _build_option(name: str, count: FacetCount, build_url: UrlBuilder) -> MenuOption:
    value = count.value
    overrides = {"after": value, "before": str(int(value) + 1)} if name == "year" else {name: value}
    return MenuOption(
        format_language_name(value) if name == "language" else value, build_url(**overrides), count.page_count
    )

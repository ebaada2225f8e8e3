"""Assign URLs to the sections of a site, by path prefix."""

from collections import Counter
from collections.abc import Sequence

# A section with this ratio of all views does not distinguish sessions, so it is split into subsections.
DOMINANT_VIEW_RATIO = 0.9
MAX_SPLITS = 8


def assign_sections(urls: Sequence[str], view_counts: Sequence[float]) -> list[str]:
    """Return the section of each of `urls`, such as `/news/` for `/news/2020/a.html`.

    A URL is a path with an optional host and no scheme.
    """
    sections = [_truncate_path(url, url.find("/") + 1) for url in urls]
    for _ in range(MAX_SPLITS):
        section_views: Counter[str] = Counter()
        for section, view_count in zip(sections, view_counts, strict=True):
            section_views[section] += int(view_count)
        largest = max(section_views, key=section_views.__getitem__, default="")
        if section_views[largest] < DOMINANT_VIEW_RATIO * section_views.total():
            break
        indexes = [index for index, section in enumerate(sections) if section == largest]
        subsections = [_truncate_path(urls[index], len(largest)) for index in indexes]
        is_flat = set(subsections) <= {largest}
        for index, subsection in zip(indexes, subsections, strict=True):
            sections[index] = urls[index] if is_flat else subsection
        if is_flat:
            break
    return sections


def _truncate_path(url: str, start: int) -> str:
    """Cut `url` after the first directory from index `start`. A last segment without a dot is a directory."""
    path = url.partition("?")[0]
    segment, slash, _ = path[start:].partition("/")
    if slash or (segment and "." not in segment):
        return f"{path[:start]}{segment}/"
    return path[:start].removesuffix("/") + "/"

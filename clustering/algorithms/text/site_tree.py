"""Derives the site's own hierarchy of sections from breadcrumbs, bookmark folders and URL directories."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse

from clustering.algorithms.text.corpus import Corpus, wrap_with_corpus_cache
from clustering.algorithms.text.links import index_urls, make_url_key
from clustering.algorithms.types import IntArray

MIN_SECTION_PAGES = 2
# A section with more than this ratio of all pages, such as "News", may hold many subjects.
LARGE_SECTION_RATIO = 0.34
# Deeper ancestors are ignored, which also ends a cycle of pages that are each other's parent.
MAX_DEPTH = 12

_PAGE_SUFFIX = re.compile(r"\.(?:[sx]?html?|php|aspx?|md)$")


@dataclass(frozen=True, eq=False)
class SiteSection:
    kind: Literal["navigation", "directory", "tag"]
    # The text of its breadcrumb, or its folder, directory or tag name. May be empty.
    label: str
    # The page that introduces the section, if the corpus has it.
    index_page: int | None
    # In ascending order. Includes `index_page` and the pages of descendants.
    pages: IntArray
    # Largest first.
    children: list["SiteSection"] = field(default_factory=list)

    def list_descendants(self) -> list["SiteSection"]:
        return [section for child in self.children for section in (child, *child.list_descendants())]


@wrap_with_corpus_cache
def get_site_tree(corpus: Corpus) -> SiteSection:
    """Return the root section. A page's breadcrumbs take precedence over its directory."""
    return _TreeBuilder(corpus, should_use_breadcrumbs=True).build_tree()


def build_directory_tree(corpus: Corpus) -> SiteSection:
    return _TreeBuilder(corpus, should_use_breadcrumbs=False).build_tree()


@wrap_with_corpus_cache
def get_tag_sections(corpus: Corpus) -> list[SiteSection]:
    pages_by_tag = defaultdict(list)
    for page, tags in enumerate(corpus.tags):
        for tag in set(tags):
            pages_by_tag[tag].append(page)
    return [
        SiteSection("tag", tag, None, np.array(pages))
        for tag, pages in sorted(pages_by_tag.items())
        if len(pages) >= MIN_SECTION_PAGES
    ]


def build_indicator(sections: Sequence[SiteSection], page_count: int) -> sparse.csr_array:
    """Return the (sections, pages) matrix in which `[i, j]` is True if `sections[i]` contains page `j`."""
    indices = np.concatenate([np.zeros(0, dtype=np.int64), *(section.pages for section in sections)])
    indptr = np.cumsum([0, *(len(section.pages) for section in sections)])
    return sparse.csr_array((np.ones(len(indices), dtype=bool), indices, indptr), (len(sections), page_count))


# A page index, the URL key of a directory or page outside the corpus, or the titles of nested folders.
_Node = int | str | tuple[str, ...]
_ROOT = ""


class _TreeBuilder:
    def __init__(self, corpus: Corpus, should_use_breadcrumbs: bool) -> None:
        self._keys: Sequence[str] = list(map(make_url_key, corpus.urls))
        self._page_by_key = index_urls(corpus.urls)
        # `guide.html` introduces the directory `guide/`, unless that has an index page.
        for key, page in sorted(self._page_by_key.items()):
            self._page_by_key.setdefault(_PAGE_SUFFIX.sub("", key), page)
        self._parents: dict[_Node, _Node] = {}
        self._labels: dict[_Node, str] = {}
        if should_use_breadcrumbs:
            self._read_breadcrumbs(corpus)

    def build_tree(self) -> SiteSection:
        pages_by_node: dict[_Node, list[int]] = defaultdict(list)
        children: dict[_Node, list[_Node]] = defaultdict(list)
        lineages: dict[_Node, tuple[_Node, ...]] = {_ROOT: (_ROOT,)}

        def get_lineage(node: _Node, path: tuple[_Node, ...] = ()) -> tuple[_Node, ...]:
            if node not in lineages:
                parent, path = self._find_parent(node), (*path, node)
                is_cut = parent in path or len(path) > MAX_DEPTH
                ancestors = get_lineage(_ROOT if is_cut else parent, path)[-MAX_DEPTH:]
                lineages[node] = (node, *ancestors)
                children[ancestors[0]].append(node)
            return lineages[node]

        for page in range(len(self._keys)):
            for node in get_lineage(page):
                pages_by_node[node].append(page)

        def build_section(node: _Node) -> SiteSection:
            sections = [
                build_section(c) for c in children[node] if len(pages_by_node[c]) >= MIN_SECTION_PAGES
            ]
            key = self._get_key(node)
            return SiteSection(
                kind="navigation" if node in self._labels else "directory",
                label=self._labels.get(node, key.rpartition("/")[2] if "/" in key else ""),
                index_page=node if isinstance(node, int) else None,
                pages=np.array(pages_by_node[node], dtype=np.int64),
                children=sorted(sections, key=lambda section: -len(section.pages)),
            )

        return build_section(_ROOT)

    def _read_breadcrumbs(self, corpus: Corpus) -> None:
        """A page's own breadcrumbs determine its parent. Those of its descendants apply if it has none."""
        inferred_parents: dict[_Node, _Node] = {}
        for page in np.argsort(corpus.url_ranks).tolist():
            parent: _Node | None = None
            for title, url in corpus.breadcrumbs[page]:
                key = make_url_key(url)
                node = self._page_by_key.get(key, key) if key else _make_folder_node(parent, title)
                if node == page:
                    break
                if not self._labels.get(node):
                    self._labels[node] = title
                if parent is not None and parent != node:
                    inferred_parents.setdefault(node, parent)
                elif isinstance(node, tuple):
                    # A folder belongs to the innermost directory that contains all its pages.
                    directory = self._parents.get(node, self._keys[page])
                    self._parents[node] = _find_common_directory(str(directory), self._keys[page])
                parent = node
            if parent is not None:
                self._parents[page] = parent
        self._parents = inferred_parents | self._parents

    def _find_parent(self, node: _Node) -> _Node:
        parent, directory = self._parents.get(node), self._get_key(node).partition("?")[0].rpartition("/")[0]
        # An "up" link may skip levels. A directory between the two that has an index page is more specific.
        is_between = isinstance(parent, int) and directory.startswith(f"{self._keys[parent]}/")
        if parent is None or (is_between and directory in self._page_by_key):
            parent = directory
        return self._page_by_key.get(parent, parent) if isinstance(parent, str) and parent else parent

    def _get_key(self, node: _Node) -> str:
        return self._keys[node] if isinstance(node, int) else node if isinstance(node, str) else ""


def _make_folder_node(parent: _Node | None, title: str) -> tuple[str, ...]:
    return (*parent, title) if isinstance(parent, tuple) else (title,)


def _find_common_directory(directory: str, key: str) -> str:
    while directory and not key.startswith(f"{directory}/"):
        directory = directory.rpartition("/")[0]
    return directory

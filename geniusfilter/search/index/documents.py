"""Convert a page into Tantivy documents, one for the page and one for each passage."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import tantivy

from geniusfilter.ingest.robots import NOSNIPPET
from geniusfilter.ingest.sections import split_sections
from geniusfilter.ingest.translations.identification import identify_language
from geniusfilter.search.index.analysis import (
    Analyzer,
    detect_page_language,
    get_stemmer_language,
)
from geniusfilter.search.index.features import FeatureInput, hash_name
from geniusfilter.search.index.names import list_name_terms
from geniusfilter.search.index.passages import Passage, split_passages
from geniusfilter.search.index.schemas import BITMAP_BLOCK_SIZE, PASSAGE_INDEX_BITS, StoredPassage
from geniusfilter.search.index.version_markers import compute_version_features
from geniusfilter.utils.url_normalization import get_relative_path

MAX_TITLE_LENGTH = 300
# The host and the path segments that `site:` can match as a prefix.
MAX_SITE_SEGMENTS = 12
# The words of this many segments at the end of a URL's path are searchable.
MAX_SEARCHABLE_SEGMENTS = 6
# Keeps a phrase from matching across two texts in one field.
_SEPARATOR = "¶ "
_TITLE_SEPARATOR_PATTERN = re.compile(r"\s[-–—|·:»]+\s|: | \(")
_URL_PREFIX_PATTERN = re.compile(r"^(?:https?://)?(?:www\.)?")
_FILE_SUFFIX_PATTERN = re.compile(r"\.[A-Za-z]{2,4}$")
_WEB_PAGE_SUFFIX_PATTERN = re.compile(r"(?:/index)?\.(?:[sx]?html?|php|aspx?|jsp)$", re.IGNORECASE)


class IndexedPage(NamedTuple):
    """The indexed columns of `Page`, under their field names."""

    id: int
    key: str
    url: str
    title: str
    kind: str
    language: str
    link_share: float
    headings: str
    outline: str
    text: str
    robots_directives: str = ""


class PageDocuments(NamedTuple):
    page: tantivy.Document
    passages: list[tantivy.Document]
    feature_input: FeatureInput


class DocumentBuilder:
    def __init__(self, languages: list[str], has_model: bool) -> None:
        """`languages` are the candidates for a page that declares none, the most probable first."""
        self.languages, self._has_model = languages, has_model
        # Every word, and an analyzer for every language, seen so far.
        self.vocabulary: set[str] = set()
        self.analyzers: dict[str, Analyzer] = {}

    def select_analyzer(self, declared_language: str, text: str) -> Analyzer:
        language = get_stemmer_language(declared_language) or detect_page_language(text, self.languages)
        if language not in self.analyzers:
            self.analyzers[language] = Analyzer(language, self.vocabulary)
        return self.analyzers[language]

    def build_documents(self, page: IndexedPage) -> PageDocuments:
        language = identify_language(page.text, page.language, page.url, self.languages[0])
        # An untranslated copy declares the wrong language.
        analyzer = self.select_analyzer(page.language and language, page.text)
        page = page._replace(title=" ".join(page.title[:MAX_TITLE_LENGTH].split()))
        title_terms = analyzer.analyze_lines(page.title)
        sections = split_sections(page.text, page.headings, page.outline)
        passages = split_passages(sections)
        passage_terms = [analyzer.analyze_lines(passage.text) for passage in passages]
        content_terms = "\n".join([title_terms + _SEPARATOR, *passage_terms])
        path_terms = analyzer.analyze_lines(_extract_searchable_path(page.url))
        # A page matches `Event.clear` although its text has only "clear()" below "class Event".
        name_terms = analyzer.analyze_lines(
            "\n".join([name for section in sections for name in section.names if name not in section.title])
        )
        # A table of contents is searchable as part of its page, but must not become the page's snippet.
        if not all(passage.section.is_navigation for passage in passages):
            passage_terms = [
                t for p, t in zip(passages, passage_terms, strict=True) if not p.section.is_navigation
            ]
            passages = [passage for passage in passages if not passage.section.is_navigation]
        names = (
            _TITLE_SEPARATOR_PATTERN.split(page.title, 1)[0],
            _extract_file_name(make_site_term(page.url)),
        )
        feature_input = FeatureInput(
            page_id=page.id,
            body=content_terms,
            path_terms=path_terms,
            name_hashes=[
                hash_name(terms.split()) for terms in (title_terms, *map(analyzer.analyze_lines, names))
            ],
            language=analyzer.language,
            content_language=language,
            link_share=page.link_share,
            kind=page.kind,
            version_features=compute_version_features(*_split_path(page.url), page.title),
            section_indexes=[passage.section_index for passage in passages],
            passage_texts=[_add_context(passage, page.title) for passage in passages if self._has_model],
        )
        return PageDocuments(
            _build_page_document(page, title_terms, _SEPARATOR.join([content_terms, path_terms, name_terms])),
            list(_build_passage_documents(page, title_terms, passages, passage_terms, analyzer)),
            feature_input,
        )


def _build_page_document(page: IndexedPage, title_terms: str, body: str) -> tantivy.Document:
    site_term = make_site_term(page.url)
    document = tantivy.Document()
    document.add_integer("id", page.id)
    document.add_float("bit", 2.0 ** (page.id % BITMAP_BLOCK_SIZE))
    document.add_text("body", body)
    document.add_text("title", title_terms)
    document.add_text("site", f"{_join_site_prefixes(site_term.rpartition('/')[0] or site_term)} {site_term}")
    document.add_text("type", page.kind)
    return document


def _build_passage_documents(
    page: IndexedPage, title_terms: str, passages: list[Passage], passage_terms: list[str], analyzer: Analyzer
) -> Iterator[tantivy.Document]:
    for index, (section, section_index, starts_section, text) in enumerate(passages):
        terms, heading = passage_terms[index], section.title[:MAX_TITLE_LENGTH]
        heading_terms = analyzer.analyze_lines(heading) if heading else " "
        document = tantivy.Document()
        document.add_integer("id", page.id)
        document.add_integer("key", page.id << PASSAGE_INDEX_BITS | index)
        document.add_text("body", f"{title_terms}{_SEPARATOR}{heading_terms}{_SEPARATOR}{terms}")
        if starts_section and (heading or section.names):
            document.add_text("names", " ".join(list_name_terms(section, heading_terms.split())))
        # A heading that a subsection follows at once takes its snippet from there.
        if text in (section.title, page.title) and index + 1 < len(passages):
            text, terms = f"{text}\n{passages[index + 1].text}", f"{terms}\n{passage_terms[index + 1]}"
        stored = StoredPassage(
            page_key=page.key,
            url=page.url,
            page_title=page.title,
            kind=page.kind,
            section_index=section_index,
            section_title=heading,
            anchor=section.anchor,
            page_number=section.page_number,
            starts_section=starts_section,
            text=text,
            terms=f"{heading_terms if heading else title_terms}\n{terms}",
        )
        if NOSNIPPET in page.robots_directives:
            stored = stored._replace(section_title="", text="", terms="\n")
        document.add_bytes("stored", stored.to_bytes())
        yield document


def _add_context(passage: Passage, page_title: str) -> str:
    """Return the text to embed for `passage`, which begins with the titles of its page and sections."""
    titles = dict.fromkeys([page_title, *passage.section.path, passage.section.title])
    return " ".join([*(title[:MAX_TITLE_LENGTH] for title in titles), passage.text])


def _extract_searchable_path(url: str) -> str:
    """Return the end of the path of `url`, without the name of a directory source or a suffix like .html."""
    path = get_relative_path(url)
    segments = _WEB_PAGE_SUFFIX_PATTERN.sub("", f"/{path}").split("/")[-MAX_SEARCHABLE_SEGMENTS:]
    return " ".join(unquote(" ".join(segments)).split())[-MAX_TITLE_LENGTH:]


def _split_path(url: str) -> tuple[str, str]:
    """Return the directory of `url`, and its file name without a suffix but with its query string."""
    path, _, query = _WEB_PAGE_SUFFIX_PATTERN.sub("", unquote(url)).rstrip("/").partition("?")
    directory, _, file_name = path.rpartition("/")
    return directory, f"{_FILE_SUFFIX_PATTERN.sub('', file_name)} {query}"


def _extract_file_name(site_term: str) -> str:
    """Return `os.path` for `…/os.path.html` and for `…/os.path/index.html`."""
    directory, _, file_name = site_term.rpartition("/")
    stem = file_name.rpartition(".")[0] or file_name
    return (directory.rpartition("/")[2] if stem == "index" else stem)[:MAX_TITLE_LENGTH]


def make_site_term(url: str) -> str:
    """Return `example.org/docs` for `https://www.example.org/Docs/`."""
    return (
        unquote(_URL_PREFIX_PATTERN.sub("", url.lower().partition("?")[0], 1)).rstrip("/").replace(" ", "+")
    )


@lru_cache(1000)
def _join_site_prefixes(directory: str) -> str:
    """Return each `site:` value that covers `directory`: its domains, and its paths with or without host."""
    host, *segments = directory.split("/")[:MAX_SITE_SEGMENTS]
    labels = host.partition(":")[0].split(".")
    paths = ["/" + "/".join(segments[: depth + 1]) for depth in range(len(segments))]
    domains = [".".join(labels[start:]) for start in range(len(labels))]
    return " ".join([host, *domains, *paths, *(host + path for path in paths)])

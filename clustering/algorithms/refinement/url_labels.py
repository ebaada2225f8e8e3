"""Matches topic names and aliases against the words of page URLs."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import numpy as np

from clustering.algorithms.text.language import make_stemmer
from clustering.algorithms.types import UNSORTED, Clustering, IntArray

_ORIGIN_AND_QUERY = re.compile(r"^[a-z][a-z0-9+.-]*://[^/]*|[?#].*", re.IGNORECASE)
_HOST_AND_QUERY = re.compile(r"^(?:[a-z][a-z0-9+.-]*://([^/?#]*))?[^?#]*([^#]*)", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z]\w{1,4}$", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+(?:\+\+|#)?")


def split_path(url: str) -> list[str]:
    """Return the lowercase words of the path of `url`, without the file extension."""
    return _WORD.findall(unquote(_EXTENSION.sub("", _ORIGIN_AND_QUERY.sub("", url))).casefold())


def split_url(url: str) -> list[str]:
    """Return the lowercase words of the host, path and query. Omits the scheme and the file extension."""
    host, query = _HOST_AND_QUERY.findall(url)[0]
    return [*_WORD.findall(host.casefold()), *split_path(url), *_WORD.findall(unquote(query).casefold())]


def match_url_labels(
    urls: Iterable[str], clustering: Clustering, language: str, should_match_whole_url: bool = False
) -> IntArray:
    """Return, per URL, the only top-level topic whose name or alias is in its path, or else UNSORTED.

    With `should_match_whole_url`, the host and the query are matched as well as the path.
    Whole stemmed words are compared: "sports" matches Sport, and "javascript" does not match Java.
    """
    stem_words = make_stemmer(language)
    split_words = split_url if should_match_whole_url else split_path
    labels = [
        (f" {' '.join(stem_words(words))} ", topic)
        for topic, node in enumerate(clustering.topics)
        for label in (node.name, *node.aliases)
        if node.parent is None and (words := _WORD.findall(label.casefold()))
    ]
    topics = []
    for url in urls:
        text = f" {' '.join(stem_words(split_words(url)))} "
        matches = {topic for label, topic in labels if label in text}
        topics.append(matches.pop() if len(matches) == 1 else UNSORTED)
    return np.array(topics, dtype=np.int64)

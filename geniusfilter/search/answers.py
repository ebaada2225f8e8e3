"""Extract the sentences that answer a question from the best passage of the first result."""

import re
from typing import NamedTuple

import numpy as np

from clustering.algorithms.types import FloatArray
from geniusfilter.search.highlighting.excerpts import Excerpt
from geniusfilter.search.index.analysis import get_analyzer
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.index.schemas import StoredPassage
from geniusfilter.search.query.builder import Matches
from geniusfilter.search.ranking.scores import Ranking, sum_components
from geniusfilter.search.responses import Answer, SearchResult

# The required sum of two margins: the page's over the next page, and the passage's over the page's others.
MIN_CONFIDENCE = 1.2
# A page with one passage has no other to beat, which must not be enough for an answer.
MAX_PASSAGE_MARGIN = 0.7
# The score of an answer is its cosine with the question, plus this times the ratio of words that it has.
COVERAGE_WEIGHT = 0.5
MIN_ANSWER_SCORE = 0.4
MIN_ANSWER_LENGTH = 20
MAX_ANSWER_LENGTH = 400

_QUESTION_MARKS = ("?", "？", "؟")
_QUESTION_START_PATTERN = re.compile(
    r"¿|(?:how|what|when|where|which|who|whose|why"
    r"|(?:can|do|does|is|are|should|will|must) (?:i|we|you|my|the|there|it)"
    r"|wie|wann|wo|wer|warum|welche\w?|comment (?:faire|puis)|quand|où|pourquoi|combien|quel(?:le)?s?"
    r"|cómo|qué|cuándo|dónde|quién|cuál|cuánto|كيف|متى|أين|لماذا|هل)(?:['’]s)?\s\S+\s",
    re.IGNORECASE,
)
# The lookbehind for a lowercase letter keeps initials and most abbreviations inside their sentence.
_SENTENCE_BREAK_PATTERN = re.compile(r"\n|(?<=[^\sA-Z.]{3}[.!?؟]) +(?![a-z\d])|(?<=[。！？])")
# A heading or a menu item has neither final punctuation nor, as a table row may, a number.
_SENTENCE_END_PATTERN = re.compile(r"[.!:。！।۔]\W*$|\d")
_UNPUNCTUATED_BREAK_PATTERN = re.compile(r"(?<=[\w)])\n")


class _Sentence(NamedTuple):
    text: str
    # True for a heading or a question, which may lead to an answer but is no part of it.
    is_prompt: bool


def find_answer(
    query: str,
    result: SearchResult,
    excerpt: Excerpt,
    ranking: Ranking,
    matches: Matches,
    reader: IndexReader,
) -> Answer | None:
    """Return the answer in `excerpt`, the best of the first `result`, if `query` is a question."""
    is_question = query.endswith(_QUESTION_MARKS) or _QUESTION_START_PATTERN.match(query)
    if not (is_question and ranking.scored_groups and _is_confident(ranking, excerpt.margin)):
        return None
    passage = excerpt.passage
    if not (sentences := _extract_sentences(result.page_id, passage, matches, reader)):
        return None
    # An item of a list has no punctuation of its own.
    text = _UNPUNCTUATED_BREAK_PATTERN.sub(" · ", "\n".join(sentences)).replace("\n", " ")
    return Answer(text, result)


def _is_confident(ranking: Ranking, passage_margin: float) -> bool:
    """Return True if the first page of `ranking` and its best passage are both clearly the best."""
    page_ids, scores = ranking.scored_groups[0]
    totals, is_first = sum_components(scores), page_ids == ranking.page_ids[0]
    is_rival = ~is_first & ~np.isin(page_ids, list(ranking.duplicates))
    page_margin = totals[is_first].max(initial=0) - totals[is_rival].max(initial=0)
    return page_margin + min(passage_margin, MAX_PASSAGE_MARGIN) >= MIN_CONFIDENCE


def _extract_sentences(
    page_id: int, passage: StoredPassage, matches: Matches, reader: IndexReader
) -> list[str]:
    """Return the consecutive sentences of `passage` that best answer the query, or none if none fit."""
    sentences = _split_sentences(passage)
    spans = [span for start in range(len(sentences)) if (span := _extend_span(sentences, start))]
    if not spans:
        return []
    # The first sentence also counts by itself, so that an answer begins with its point.
    texts = [" ".join(sentence.text for sentence in span) for span in spans] + [
        span[0].text for span in spans
    ]
    span_scores, lead_scores = np.split(_score_texts(texts, page_id, matches, reader), 2)
    best_index = (span_scores + lead_scores / 2).argmax()
    if span_scores[best_index] < MIN_ANSWER_SCORE:
        return []
    return [sentence.text for sentence in spans[best_index] if not sentence.is_prompt]


def _split_sentences(passage: StoredPassage) -> list[_Sentence]:
    # A line that ends with a space was wrapped at indexing.
    texts = map(str.strip, _SENTENCE_BREAK_PATTERN.split(passage.text.replace(" \n", " ")))
    titles = (passage.section_title, passage.page_title)
    return [_Sentence(text, text in titles or text.endswith(_QUESTION_MARKS)) for text in texts if text]


def _extend_span(sentences: list[_Sentence], start: int) -> list[_Sentence]:
    """Return the sentences from `start` that fit in an answer, or none if they are only labels."""
    span, answer = [], ""
    for sentence in sentences[start:]:
        if (sentence.is_prompt and answer) or len(answer) + len(sentence.text) > MAX_ANSWER_LENGTH:
            break
        span.append(sentence)
        answer += "" if sentence.is_prompt else f"{sentence.text} "
    # A last line without punctuation is the next heading, unless it is an item of a list.
    has_list = any(sentence.text.endswith(":") for sentence in span[:-1])
    while span and not has_list and not _SENTENCE_END_PATTERN.search(span[-1].text):
        span.pop()
    is_prose = any(_SENTENCE_END_PATTERN.search(sentence.text) for sentence in span if not sentence.is_prompt)
    return span if is_prose and len(answer) > MIN_ANSWER_LENGTH else []


def _score_texts(texts: list[str], page_id: int, matches: Matches, reader: IndexReader) -> FloatArray:
    analyzer = get_analyzer(reader.features.languages[page_id].decode())
    clauses = [clause for clause in matches.clauses if not clause.is_stop_word]
    idfs = np.array([reader.compute_union_idf(clause.variants) for clause in clauses])
    has_clause = [
        [any(f" {' '.join(phrase)} " in terms for phrase in clause.phrases) for clause in clauses]
        for terms in map(analyzer.analyze_lines, texts)
    ]
    coverages = np.array(has_clause) @ idfs / idfs.sum()
    if reader.model is None:
        return coverages
    query_vector, *vectors = reader.model.embed_texts([matches.text, *texts])
    return np.array(vectors) @ query_vector + COVERAGE_WEIGHT * coverages

"""Build the Tantivy queries that score pages and passages by BM25, and sections by name.

Tantivy receives query objects, never the visitor's text, because its parser can crash on hostile input.
"""

from tantivy import Occur, Query, Schema

from geniusfilter.ingest.parsers.identifiers import has_code_spelling
from geniusfilter.search.index.names import NameMatch, list_query_terms
from geniusfilter.search.index.reader import IndexReader, Phrase, build_phrase_query
from geniusfilter.search.index.schemas import PAGE_SCHEMA, PASSAGE_SCHEMA
from geniusfilter.search.query.expansion import MIN_LONG_QUERY_WORDS, QueryClause

TITLE_BOOST = 0.35
# The boost, in each field, for the words of a short query as one phrase.
PHRASE_BOOST = 0.5
# Added to the score of a section that the whole query names. A page's title is worth up to 0.85.
NAME_BONUSES = {
    NameMatch.IDENTIFIER: 4.0,
    NameMatch.SUFFIX: 1.6,
    NameMatch.LOWERCASE_IDENTIFIER: 1.0,
    NameMatch.LOWERCASE_SUFFIX: 0.4,
    NameMatch.HEADING: 0.25,
}
# A query that cannot be an ordinary word asks for the definition, however often other pages mention it.
CODE_NAME_BONUS_FACTOR = 2

BooleanClause = tuple[Occur, Query]
# The alternative phrases of a clause, each with its boost.
Alternatives = list[tuple[Phrase, float]]


class ScoringQueries:
    def __init__(self, clauses: list[QueryClause], full_phrase: Phrase, reader: IndexReader) -> None:
        """`full_phrase` is the whole query, or empty if no page contains it."""
        is_long_query = len(clauses) >= MIN_LONG_QUERY_WORDS
        self._alternatives = {
            clause: _weigh_alternatives(clause, reader)
            for clause in clauses
            if not (clause.is_stop_word and is_long_query)
        }
        self._full_phrases = (
            [[(full_phrase, PHRASE_BOOST)]] if len(full_phrase) > 1 and not is_long_query else []
        )

    def build_page_clauses(self, min_should_match: int) -> list[BooleanClause]:
        """Repeat the match conditions approximately, so that Tantivy scores few other pages."""
        required: list[Query] = []
        optional: list[Query] = []
        other = list(map(_build_disjunction, self._full_phrases))
        for clause, alternatives in self._alternatives.items():
            group = required if clause.is_required else other if clause.is_stop_word else optional
            group.append(_build_disjunction(alternatives))
        if min_should_match < len(optional):
            optional = [Query.boolean_query([(Occur.Should, query) for query in optional], min_should_match)]
        other += [
            Query.boost_query(_build_disjunction(alternatives, "title"), TITLE_BOOST)
            for alternatives in self._alternatives.values()
        ]
        other += [_build_disjunction(alternatives, "title") for alternatives in self._full_phrases]
        must_queries = required + optional or [Query.all_query()]
        return [(Occur.Must, query) for query in must_queries] + [(Occur.Should, query) for query in other]

    def build_passage_query(self) -> Query:
        """Return a query for the passages with any of the words."""
        groups = [*self._alternatives.values(), *self._full_phrases]
        return Query.boolean_query(
            [
                (Occur.Should, _build_disjunction(alternatives, schema=PASSAGE_SCHEMA))
                for alternatives in groups
            ]
        )


def build_name_query(text: str, reader: IndexReader) -> Query | None:
    """Return a query for the first passage of each section named `text`, or None if there is none."""
    factor = CODE_NAME_BONUS_FACTOR if " " not in text and has_code_spelling(text) else 1
    queries = [
        Query.const_score_query(
            Query.term_query(PASSAGE_SCHEMA, "names", term, "basic"), factor * NAME_BONUSES[match]
        )
        for match, term in list_query_terms(text, reader.analyze_text(text))
        if reader.passages.has_name_term(term)
    ]
    return Query.disjunction_max_query(queries) if queries else None


def _weigh_alternatives(clause: QueryClause, reader: IndexReader) -> Alternatives:
    """Give all phrases of `clause` the IDF of their union, so that a rare variant cannot outrank the word."""
    alternatives = list(zip(clause.phrases, clause.weights, strict=True))
    if len(alternatives) == 1:
        return alternatives
    idf = reader.compute_union_idf(clause.variants)
    # Tantivy takes the sum over the terms as the IDF of a phrase.
    return [
        (
            phrase,
            weight * idf / sum(reader.compute_idf(reader.get_document_frequency(term)) for term in phrase),
        )
        for phrase, weight in alternatives
    ]


def _build_disjunction(
    alternatives: Alternatives, field: str = "body", schema: Schema = PAGE_SCHEMA
) -> Query:
    queries = [
        Query.boost_query(build_phrase_query(field, phrase, schema), boost) for phrase, boost in alternatives
    ]
    return queries[0] if len(queries) == 1 else Query.disjunction_max_query(queries)

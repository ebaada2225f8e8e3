"""Propose synonyms from the words that visitors replaced in a query before they found a page to read."""

from collections import defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.analysis import normalize_text
from geniusfilter.search.models import DismissedSynonym
from geniusfilter.search.query.parser import parse_query
from tracker import keys, statistics

# In units of full-weight visitors.
MIN_VISITOR_WEIGHT = 2
MAX_PHRASE_WORDS = 3
MAX_PHRASE_LENGTH = 100
# Phrases that have this ratio of their characters in common differ by a typo, not by a synonym.
MIN_TYPO_SIMILARITY = 0.8


@dataclass
class SynonymProposal:
    phrase: str
    replacement: str
    # The latest reformulation.
    first_query: str
    query: str
    weight_by_visitor: dict[int, float] = field(default_factory=dict)

    @property
    def visitor_count(self) -> int:
        return len(self.weight_by_visitor)

    @property
    def weight(self) -> float:
        return round(sum(self.weight_by_visitor.values()), 3)


def find_synonym_proposals(context: SearchContext) -> list[SynonymProposal]:
    """Return the proposals that are neither synonyms yet nor dismissed, best supported first."""
    visitors_by_queries: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for first_query, query, visitor_key, weight in statistics.list_reformulations():
        visitors_by_queries[first_query, query][visitor_key] = weight
    proposals: dict[int, SynonymProposal] = {}
    for queries, weight_by_visitor in visitors_by_queries.items():
        if phrases := _find_replacement(*queries, context):
            proposal = proposals.setdefault(
                _compute_key(*phrases, context), SynonymProposal(*phrases, *queries)
            )
            proposal.weight_by_visitor |= weight_by_visitor
    dismissed_keys = set(DismissedSynonym.objects.values_list("key", flat=True))
    supported = (
        proposal
        for key, proposal in proposals.items()
        if proposal.weight >= MIN_VISITOR_WEIGHT and key not in dismissed_keys and _is_new(proposal, context)
    )
    return sorted(supported, key=lambda proposal: (-proposal.weight, proposal.phrase))


def dismiss_synonym_proposal(phrase: str, replacement: str, context: SearchContext) -> None:
    DismissedSynonym.objects.get_or_create(key=_compute_key(phrase, replacement, context))


def _find_replacement(first_query: str, query: str, context: SearchContext) -> tuple[str, str] | None:
    """Return the one phrase that `query` drops from `first_query`, and the one that it adds."""
    old_words, new_words = (text.lower().replace(",", " ").split() for text in (first_query, query))
    phrase, replacement = (
        _find_difference(old_words, new_words, context),
        _find_difference(new_words, old_words, context),
    )
    if phrase and replacement and not any(parse_query(text).has_operators for text in (phrase, replacement)):
        return phrase, replacement
    return None


def _find_difference(words: list[str], other_words: list[str], context: SearchContext) -> str:
    """Return the shortest span of `words` with every content word that `other_words` lacks, or ""."""
    shared_terms = {(), *map(context.normalize_phrase, other_words)}
    indexes = [
        index
        for index, word in enumerate(words)
        if context.normalize_phrase(word) not in shared_terms
        and normalize_text(word) not in context.reader.stop_words
    ]
    span = words[indexes[0] : indexes[-1] + 1] if indexes else []
    phrase = " ".join(span).strip("?!.;")
    return phrase if len(span) <= MAX_PHRASE_WORDS and len(phrase) <= MAX_PHRASE_LENGTH else ""


def _compute_key(phrase: str, replacement: str, context: SearchContext) -> int:
    """Return a hash that ignores inflection and the direction of the replacement."""
    texts = sorted(" ".join(context.normalize_phrase(text)) for text in (phrase, replacement))
    return keys.hash_to_int("\n".join(texts))


def _is_new(proposal: SynonymProposal, context: SearchContext) -> bool:
    synonyms = context.synonyms.get(context.normalize_phrase(proposal.phrase), [])
    if context.normalize_phrase(proposal.replacement) in map(context.normalize_phrase, synonyms):
        return False
    return SequenceMatcher(None, proposal.phrase, proposal.replacement).ratio() < MIN_TYPO_SIMILARITY

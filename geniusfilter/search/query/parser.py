"""Parse the query language. Any text is valid: whatever is not an operator is a search term."""

import re
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from clustering.common.errors import UserError
from geniusfilter.search.index.analysis import WORD_PATTERN, split_words
from geniusfilter.utils.dates import parse_partial_date

MAX_QUERY_LENGTH = 1000
# A prefix costs as much as dozens of words. Further asterisks are ignored.
MAX_PREFIX_TERMS = 4
DATE_FIELDS = ("after", "before")

_QUOTES = '"“”„«»＂'
# A quotation mark inside a Hebrew word marks an abbreviation.
_BARE_CHARACTER = rf'(?:[^\s{_QUOTES}]|(?<=[א-ת]{{2}})"(?=[א-ת]\b))'
# A minus before a single Latin letter is a command-line option, as in `python -m venv`.
_OPTION_PATTERN = re.compile(r"-[A-Za-z](?![\w+#-])")
_TOKEN_PATTERN = re.compile(
    rf"(?P<minus>(?<!\S)(?!{_OPTION_PATTERN.pattern})-(?=[^\W\d_]|[{_QUOTES}]))?"
    r"(?:(?P<field>(?i:topic|site|type|language|source|after|before)):)?"
    rf"(?:[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]|(?P<bare>{_BARE_CHARACTER}+))"
)
# One letter before an asterisk is a name, such as A*. Two asterisks are Markdown.
_PREFIX_PATTERN = re.compile(r"[^*]+[^\s*:.][*＊]")
_UNPRINTABLE_PATTERN = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class QueryTerm:
    text: str
    is_quoted: bool = False
    # True if the term also matches the words that start with it.
    is_prefix: bool = False

    @property
    def is_option(self) -> bool:
        return bool(_OPTION_PATTERN.fullmatch(self.text))


@dataclass(frozen=True)
class FieldFilter:
    field: str
    value: str
    is_negated: bool


@dataclass
class ParsedQuery:
    # The string that was parsed.
    source: str
    # The terms of one group are alternatives, joined by OR.
    groups: list[list[QueryTerm]] = field(default_factory=list)
    excluded: list[QueryTerm] = field(default_factory=list)
    filters: list[FieldFilter] = field(default_factory=list)
    # True if `source` ends with an unquoted search term, which may be unfinished.
    ends_with_term: bool = False

    @property
    def text(self) -> str:
        """The query without its operators."""
        return " ".join(term.text for group in self.groups for term in group)

    @property
    def correctable_terms(self) -> list[str]:
        """The texts of the terms that are neither quoted nor a prefix."""
        terms = (term for group in self.groups for term in group)
        return [term.text for term in terms if not (term.is_quoted or term.is_prefix)]

    @property
    def source_without_exclusions(self) -> str | None:
        """`source` without its excluded terms. None if it has none, or has nothing else."""
        if not self.excluded:
            return None
        text = _TOKEN_PATTERN.sub(
            lambda token: "" if token["minus"] and not token["field"] else token[0], self.source
        )
        return " ".join(text.split()) or None

    @property
    def is_empty(self) -> bool:
        return not (self.groups or self.excluded or self.filters)

    @property
    def has_operators(self) -> bool:
        return bool(self.excluded or self.filters) or not all(map(is_bare_term, self.groups))

    def mark_incomplete(self) -> "ParsedQuery":
        """Return a copy in which the term at the end of `source`, if there is one, is a prefix."""
        if not self.ends_with_term:
            return self
        *groups, (*terms, last_term) = self.groups
        return replace(self, groups=[*groups, [*terms, replace(last_term, is_prefix=True)]])


def is_bare_term(group: list[QueryTerm]) -> bool:
    """Return True if `group` is one term without quotes."""
    return len(group) == 1 and not group[0].is_quoted


def is_valid_filter(field_name: str, value: str) -> bool:
    try:
        return field_name not in DATE_FIELDS or bool(parse_partial_date(value))
    except ValueError:
        return False


def normalize_query(query: str) -> str:
    """Return `query` as one printable line. Raise `UserError` if it exceeds `MAX_QUERY_LENGTH`."""
    if len(query) > MAX_QUERY_LENGTH:
        message = _("The query has %(length)d characters; the most is %(limit)d.")
        raise UserError(message % {"length": len(query), "limit": MAX_QUERY_LENGTH})
    return " ".join(_UNPRINTABLE_PATTERN.sub(" ", query).split())


def parse_query(query: str) -> ParsedQuery:
    parsed = ParsedQuery(query)
    terms: list[QueryTerm] = []
    for match in _TOKEN_PATTERN.finditer(query):
        term = QueryTerm(match["bare"] or match["quoted"], is_quoted=not match["bare"])
        if match["bare"] and not match["field"] and _PREFIX_PATTERN.fullmatch(term.text):
            term = QueryTerm(
                term.text[:-1], is_prefix=sum(other.is_prefix for other in terms) < MAX_PREFIX_TERMS
            )
        if match["field"] and not is_valid_filter(match["field"].lower(), term.text):
            terms.append(QueryTerm(f"{match['field']}:{term.text}"))
        elif match["field"]:
            parsed.filters.append(FieldFilter(match["field"].lower(), term.text, bool(match["minus"])))
        elif split_words(term.text):
            (parsed.excluded if match["minus"] else terms).append(term)
            parsed.ends_with_term = match.end("bare") == len(query) and not match["minus"]
    is_after_or = False
    for index, term in enumerate(terms):
        if term == QueryTerm("OR") and 0 < index < len(terms) - 1 and not is_after_or:
            is_after_or = True
            continue
        if is_after_or:
            parsed.groups[-1].append(term)
        else:
            parsed.groups.append([term])
        is_after_or = False
    return parsed


def apply_corrections(query: str, corrections: dict[str, str]) -> str:
    """Replace the words of `query` that are keys of `corrections`, except in operators and quotes."""

    def correct_token(token: re.Match[str]) -> str:
        if token["minus"] or token["field"] or not token["bare"] or _PREFIX_PATTERN.fullmatch(token[0]):
            return token[0]
        return WORD_PATTERN.sub(lambda word: corrections.get(word[0], word[0]), token[0])

    return _TOKEN_PATTERN.sub(correct_token, query)

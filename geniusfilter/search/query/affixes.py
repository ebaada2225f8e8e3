"""Match words across the clitics and particles that Arabic, Persian, Hebrew and Korean attach to them."""

import re
from typing import NamedTuple

from geniusfilter.search.index.vocabulary import MIN_VOCABULARY_WORD_LENGTH, Vocabulary


class _AffixRules(NamedTuple):
    """The letters are in their normalized forms."""

    script: re.Pattern[str]
    # The affixes that a page may add to a query word.
    prefixes: list[str]
    suffixes: list[str]
    # Group 1 is a query word without its affixes. It is stricter, because a root can start like a prefix.
    base_pattern: re.Pattern[str]


_ARABIC_RULES = _AffixRules(
    re.compile("[\u0621-\u06d3]+"),
    prefixes=["", "ال", "وال", "بال", "كال", "فال", "لل", "ولل", "وبال", "و", "ب", "ل", "ف", "ك", "وب", "ول"],
    suffixes=["", "ه", "ها", "هم", "هما", "هن", "ك", "كم", "نا", "ي", "ات", "ان", "ون", "ين", "هاي", "هايي"],
    base_pattern=re.compile("(?:[وف]?[بك]?ال|و?لل|[وبل](?=.{4}))?(.{3,}?)(?:هاي{0,2})?"),
)
_HEBREW_RULES = _AffixRules(
    re.compile("[א-ת]+"),
    prefixes=[first + second for first in ("", "ו", "ש", "כש") for second in ("", *"הבלכמ", "מה")],
    suffixes=["", "ימ", "ות"],
    base_pattern=re.compile("ו?(?:כ?ש(?=.{4}))?(?:מה|[הבל]|[כמ](?=.{4}))?(.{3,}?)(?:ימ|ות)?"),
)
_KOREAN_PARTICLES = (
    "(?:들)?(?:(?:에서|에게|한테|께서|으로|로|부터|까지|처럼|보다|에|와|과)(?:는|도|만|의|부터)?|이나|이란|이랑|입니다"
    "|[은는이가을를의도만])|들"
)
_KOREAN_PARTICLE_PATTERN = re.compile(f"(.{{2,}}?)(?:{_KOREAN_PARTICLES})")
# After one syllable, only particles that end hardly any noun: 마을 and 나이 are words.
_SHORT_KOREAN_PARTICLE_PATTERN = re.compile("(?!마을|가을|노을)(.)(?:[을를은는에]|에서|에게|으로|까지|부터)")


def list_affixed_forms(word: str, vocabulary: Vocabulary) -> list[str]:
    """Return the words of `vocabulary` that differ from the normalized `word` only in their affixes."""
    rules = next((rules for rules in (_ARABIC_RULES, _HEBREW_RULES) if rules.script.fullmatch(word)), None)
    if rules is None or len(word) < MIN_VOCABULARY_WORD_LENGTH:
        return []
    bases = dict.fromkeys([word, *(match.groups() if (match := rules.base_pattern.fullmatch(word)) else ())])
    return [
        form
        for start in (prefix + base for base in bases for prefix in rules.prefixes)
        for form in vocabulary.list_completions(start)
        if form[len(start) :] in rules.suffixes
    ]


def strip_korean_particle(text: str) -> str:
    """Return `도서관` for `도서관에서`. The reverse needs no rule, because each syllable is a term."""
    match = _SHORT_KOREAN_PARTICLE_PATTERN.fullmatch(text) or _KOREAN_PARTICLE_PATTERN.fullmatch(text)
    return match[1] if match else text

"""Parse numbers with locale-specific decimal marks and digit grouping."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress


class AmbiguousValueError(Exception):
    """A value has two interpretations, and the rest of its column does not resolve them."""

    def __init__(self, description: str, advice: str) -> None:
        super().__init__(f"{description}. {advice}")
        self.description = description


_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_PATTERN_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?(e[+-]?\d+)?", re.IGNORECASE
    )
    for mark, group in (".,", ",.")
}


def infer_decimal_mark(column: Collection[str], is_comma_separated: bool) -> str | None:
    """Return the mark that the unambiguous values in `column` agree on, or that the separator implies."""
    marks = {next(iter(candidates)) for text in column if len(candidates := _parse_candidates(text)) == 1}
    if not marks and is_comma_separated and not any("," in text for text in column):
        return "."
    return marks.pop() if len(marks) == 1 else None


def parse_number(text: str, decimal_mark: str | None) -> float:
    """Parse `text`; `decimal_mark` resolves an ambiguity. Raise `ValueError` or `AmbiguousValueError`."""
    if text.isdecimal():
        return float(text)
    candidates = _parse_candidates(text)
    if not candidates:
        raise ValueError("is not a number")
    if len(set(candidates.values())) == 1:
        return next(iter(candidates.values()))
    if decimal_mark is None:
        low, high = sorted(candidates.values())
        raise AmbiguousValueError(f"could be {low:g} or {high:g}", "Give --decimal point or --decimal comma")
    return candidates[decimal_mark]


def _parse_candidates(text: str) -> dict[str, float]:
    """Return the value of `text` for each decimal mark with which it is a valid number."""
    text = _GROUPING_SPACE.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
    candidates = {}
    for mark, group in (".,", ",."):
        if _PATTERN_BY_DECIMAL_MARK[mark].fullmatch(text):
            with suppress(ValueError):
                candidates[mark] = float(text.replace(group, "").replace(mark, "."))
    return candidates

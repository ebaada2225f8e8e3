"""Decide whether an extracted answer overlaps the quotations that are known to answer a query."""

# About eight English words. Characters are counted because not every script separates its words.
MIN_OVERLAP_LENGTH = 40


def overlaps_evidence(answer: str, evidence: list[str]) -> bool:
    """Return True if `answer` and an item of `evidence` share `MIN_OVERLAP_LENGTH` consecutive characters.

    If either is shorter, all of it must be shared. Only letters and digits are compared, in any case.
    """
    answer = _normalize_quotation(answer)
    for quotation in map(_normalize_quotation, evidence):
        length = min(MIN_OVERLAP_LENGTH, len(answer), len(quotation))
        starts = range(len(answer) - length + 1)
        if length and any(answer[start : start + length] in quotation for start in starts):
            return True
    return False


def _normalize_quotation(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))

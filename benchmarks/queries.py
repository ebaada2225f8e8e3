"""Generates search queries from the text of the indexed pages."""

import random
import re

# The percentage of each kind of query.
QUERY_KIND_WEIGHTS = {
    "word": 25,
    "two words": 30,
    "three words": 15,
    "title": 10,
    "question": 10,
    "typo": 5,
    "phrase": 5,
}


def generate_queries(pages: list[dict[str, str]], count: int) -> list[str]:
    """Return `count` distinct queries. Words are sampled in proportion to their frequency in `pages`."""
    rng, queries = random.Random(0), {}
    while len(queries) < count:
        [kind] = rng.choices(list(QUERY_KIND_WEIGHTS), list(QUERY_KIND_WEIGHTS.values()))
        while (query := _generate_query(kind, rng.choice(pages), rng)) in queries or not query:
            pass
        queries[query] = None
    return list(queries)


def _generate_query(kind: str, page: dict[str, str], rng: random.Random) -> str:
    """Return a query of `kind`, or "" if the sampled text is unsuitable."""
    if kind == "title":
        return page["title"][:80]
    words = re.findall(r"[^\W\d_]{2,}", page["text"].lower())
    word_count = {"two words": 2, "three words": 3, "phrase": 2, "question": rng.randint(6, 12)}.get(kind, 1)
    start = rng.randrange(max(1, len(words) - word_count + 1))
    text = " ".join(words[start : start + word_count])
    if kind == "typo":
        deleted_index = rng.randrange(1, max(2, len(text)))
        return text[:deleted_index] + text[deleted_index + 1 :] if len(text) > 6 else ""
    return f'"{text}"' if kind == "phrase" and text else text

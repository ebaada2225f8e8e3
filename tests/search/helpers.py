import random
from itertools import count

from geniusfilter.search.service import search_pages
from tests.support.factories import make_page
from tracker.bulk_visits import ImportedVisit, store_visits

_visitor_numbers = count()


def search_titles(query, **options):
    return [result.title for result in search_pages(query, **options).results]


def search_ids(query, **options):
    return [result.page_id for result in search_pages(query, **options).results]


def generate_filler(seed, word_count=40):
    """Return random words that make a page distinct and match no query."""
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("qxzjkv", k=3)) + str(rng.randrange(99)) for _ in range(word_count))


def make_text_page(title, text, language="en"):
    """Create a page with `text`, and enough filler that it is no near-duplicate of another."""
    return make_page(title, f"{text} {generate_filler(title + text)}", language=language)


def make_tied_pages(page_count, word="match", word_count=120):
    """Create pages of equal length that contain `word` once, so that they rank in creation order."""
    return [
        make_page(f"Page n{index}", f"{word} {generate_filler(index, word_count)}")
        for index in range(page_count)
    ]


def simulate_visits(page, seconds, visit_count=10, visitor=None, **fields):
    """Store `visit_count` visits of `seconds` each, by distinct visitors unless `visitor` is given."""
    visits = [
        ImportedVisit(page.pk, visitor or f"v{next(_visitor_numbers)}", seconds, **fields)
        for _ in range(visit_count)
    ]
    store_visits(visits, simulated=True)

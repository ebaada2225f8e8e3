"""Generates small, seeded collections with known subjects."""

import random

from clustering.algorithms.types import Document

# The first word is the subject itself.
SUBJECTS = {
    "astronomy": "astronomy telescope planet orbit comet galaxy nebula star eclipse moon meteor observatory",
    "baking": "baking flour oven dough yeast bread butter pastry sugar crust loaf cake",
    "football": "football goal striker referee penalty league stadium goalkeeper tackle coach pitch corner",
    "gardening": "gardening soil seedling compost pruning rose shrub mulch greenhouse bulb weed hedge",
    "sailing": "sailing mast rudder harbour anchor keel regatta tide hull yacht buoy deck",
}
FILLER_WORDS = "people morning town idea story friend house weekend letter street window picture"


def generate_page(number, words, rng):
    """Return a page of random `words`, of which the first is the most frequent."""
    weights = [4, *[1] * (len(words) - 1)]
    sentences = [
        "The {} of the {} is with a {} in the {}.".format(
            *rng.choices(words, weights, k=3), rng.choice(FILLER_WORDS.split())
        )
        for _ in range(8)
    ]
    title = "The {} and the {}".format(*rng.choices(words, weights, k=2))
    return Document(f"https://example.org/{rng.getrandbits(32):08x}-{number}", title, " ".join(sentences))


def generate_pages(sizes, seed=0):
    """Return pages and their subjects. `sizes` maps each subject to its page count."""
    rng = random.Random(seed)
    subjects = [subject for subject, size in sizes.items() for _ in range(size)]
    return [generate_page(n, SUBJECTS[subject].split(), rng) for n, subject in enumerate(subjects)], subjects


def make_pages(*texts):
    return [Document(f"https://example.org/{number}", "", text) for number, text in enumerate(texts)]


def get_top_level_names(clustering):
    """Return the name of each page's top-level topic, or None."""
    return [
        clustering.topics[topic].name if topic >= 0 else None for topic in clustering.get_top_level_topics()
    ]


def is_same_partition(subjects, topics):
    """Return True if `subjects` and `topics` correspond one-to-one."""
    return len(set(zip(subjects, topics, strict=True))) == len(set(subjects)) == len(set(topics))

"""An in-memory site for refinement tests, which tracks page history as the pipeline does."""

from dataclasses import replace

import numpy as np

from clustering.algorithms.refinement.presets import refine_clustering
from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.types import (
    Clustering,
    ClusteringParams,
    Document,
    Feedback,
    PageHistory,
    TopicNode,
)

WORDS = {
    "printer": "printer toner cartridge tray duplex scanner inkjet spooler paperjam driver",
    "network": "router wifi ethernet firewall subnet gateway packet vpn switch bandwidth",
    "garden": "compost seedling pruning mulch tomato greenhouse soil watering blossom weeds",
    "football": "goalkeeper striker penalty referee league midfield offside stadium tackle derby",
    "baking": "sourdough yeast flour oven dough pastry butter knead crust loaf",
    "junk": "casino jackpot lottery roulette bonus wager poker payout slots bingo",
}
COMMON_WORDS = "staff information week office guide update notice people page today"
IT, GARDEN, FOOTBALL, PRINTERS, NETWORKS = range(5)
TOPICS = (
    TopicNode("IT"),
    TopicNode("Garden"),
    TopicNode("Football", aliases=("Soccer",)),
    TopicNode("Printers", IT),
    TopicNode("Networks", IT),
)
TOPIC_BY_SUBJECT = {"printer": PRINTERS, "network": NETWORKS, "garden": GARDEN, "football": FOOTBALL}


class SyntheticSite:
    def __init__(self, preset, pages_per_subject=8, seed=0, **params):
        self.params = ClusteringParams(preset=preset, **params)
        self.rng = np.random.default_rng(seed)
        self.documents, self.assignment, self.origin, self.rows = [], [], [], []
        self.locked, self.settled, self.observed = set(), set(), set()
        self.pages = {
            subject: [self.add_page(subject, topic) for _ in range(pages_per_subject)]
            for subject, topic in TOPIC_BY_SUBJECT.items()
        }

    def add_page(self, subjects, topic, url=None, word_count=120):
        """Add a page about the space-separated `subjects` to `topic`, and return its index."""
        vocabulary = [word for subject in subjects.split() for word in WORDS[subject].split()]
        text = [
            *self.rng.choice(vocabulary, word_count * 3 // 4),
            *self.rng.choice(COMMON_WORDS.split(), word_count // 4),
        ]
        page = len(self.documents)
        self.documents.append(Document(url or f"https://example.org/{page}", "", " ".join(text)))
        self.assignment.append(topic)
        self.origin.append(topic)
        return page

    def add_visits(self, page, seconds, visitor_count=5, topic=None, visitor=None):
        """Record `visitor_count` visits to `page` under `topic`, by default its top-level topic."""
        if topic is None:
            topic = self.clustering.get_top_level_topics()[page]
        for _ in range(visitor_count):
            self.rows.append(
                (page, topic, len(self.rows) + 1 if visitor is None else visitor, 1, seconds, seconds)
            )
        self.settled.discard(page)

    def add_background_visits(self, seconds=60, visitor_count=3):
        for pages in self.pages.values():
            for page in pages:
                self.add_visits(page, seconds, visitor_count)

    @property
    def clustering(self):
        return Clustering(TOPICS, np.array(self.assignment, dtype=np.int64))

    def run_refinement(self, **params):
        pages = np.arange(len(self.documents))
        columns = np.array(self.rows, dtype=float).reshape(-1, 6).T
        feedback = Feedback(*columns[:4].astype(np.int64), *columns[4:])
        locked, settled, observed = (
            np.isin(pages, list(page_set)) for page_set in (self.locked, self.settled, self.observed)
        )
        history = PageHistory(locked, settled, np.array(self.origin), observed)
        result = refine_clustering(
            build_corpus(self.documents), self.clustering, feedback, history, replace(self.params, **params)
        )
        self.assignment, self.settled = result.assignment.tolist(), set(pages.tolist())
        return result


def get_page_moves(result, page):
    return [(move.phase, move.source, move.target) for move in result.moves if move.page == page]

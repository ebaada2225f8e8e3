"""A small synthetic corpus with three distinct subjects, and helpers that call commands in process."""

import io
import json
import random

from django.core.management import call_command

SUBJECTS = {
    "garden": "garden compost seedling soil mulch prune tomato trellis watering greenhouse harvest weed",
    "astronomy": "astronomy telescope planet orbit galaxy comet eclipse nebula crater asteroid lunar star",
    "baking": "baking oven dough flour yeast crust knead pastry butter sourdough whisk loaf",
}
PAGES_PER_SUBJECT = 10


def generate_text(subject, seed, words=240):
    rng, vocabulary = random.Random(f"{subject}{seed}"), SUBJECTS[subject].split()
    sentences = (
        f"The {' and the '.join(rng.sample(vocabulary, 3))} are part of {subject}."
        for _ in range(words // 12)
    )
    return " ".join(sentences)


def make_records(subjects=SUBJECTS, numbers=range(PAGES_PER_SUBJECT), words=240):
    """Return page records whose URLs match no topic label: `g3` is the fourth garden page."""
    return [
        {
            "url": make_url(f"{subject[0]}{n}"),
            "title": f"{subject.title()} note {n}",
            "text": generate_text(subject, n, words),
        }
        for subject in subjects
        for n in numbers
    ]


def make_url(name):
    return f"https://example.org/{name}"


def run_command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def add_records(directory, rows):
    path = directory / f"pages-{len(list(directory.iterdir()))}.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return json.loads(run_command("add", path, "--json"))


def export_rows(table):
    return [json.loads(line) for line in run_command("export", table).splitlines()]


def get_assignments():
    """Map the last URL segment of each page to its top-level topic, or else to its state."""
    return {row["url"].rpartition("/")[2]: row["topic"] or row["state"] for row in export_rows("pages")}

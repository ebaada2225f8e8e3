import random
from dataclasses import replace

import numpy as np
import pytest

from clustering.algorithms.labeling.labels import generate_labels
from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.types import Document, Embeddings
from tests.clustering.synthetic_pages import SUBJECTS, generate_pages, make_pages

PAGES = generate_pages({"astronomy": 15, "baking": 15, "sailing": 15})[0]
GROUPS = np.split(np.arange(45), 3)


def generate_names(pages, groups=GROUPS, reserved_names=()):
    return [node.name for node in generate_labels(build_corpus(pages), groups, reserved_names)]


def transform_first_group(transform):
    return [transform(number, page) for number, page in enumerate(PAGES[:15])] + PAGES[15:]


def test_a_group_is_named_after_its_subject():
    assert [name.split()[0] for name in generate_names(PAGES)] == ["Astronomy", "Baking", "Sailing"]


def test_keywords_come_from_the_groups_vocabulary():
    keywords = generate_labels(build_corpus(PAGES), GROUPS)[1].keywords
    assert keywords[0] == "baking"
    assert set(keywords) <= set(SUBJECTS["baking"].split())


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("black holes", "Black holes"),
        ("Large Magellanic Cloud", "Large Magellanic Cloud"),
        ("NASA missions", "NASA missions"),
        ("iPod", "iPod"),
    ],
)
def test_a_phrase_keeps_its_natural_case(phrase, expected):
    pages = transform_first_group(lambda n, page: replace(page, title="", text=f"{n} on the {phrase}. " * 9))
    assert generate_names(pages)[0] == expected


@pytest.mark.parametrize("acronym", ["UFO", "UFOs"])
def test_an_acronym_is_uppercase_even_if_most_pages_use_lowercase(acronym):
    def make_page(n, _):
        return Document(f"u{n}", "", f"{n} on the {acronym.lower() if n % 3 else acronym}")

    assert generate_names(transform_first_group(make_page))[0] == acronym


def test_a_plural_is_preferred():
    pages = transform_first_group(
        lambda n, p: replace(p, title="", text=f"{n} on the comet, a comet and the comets.")
    )
    assert generate_names(pages)[0] == "Comets"


def test_boilerplate_is_not_used_as_a_name():
    menu = "Skip to the main menu\nBack to the main menu\n" * 3
    assert generate_names(transform_first_group(lambda n, page: replace(page, text=menu + page.text)))[
        0
    ].startswith("Astronomy")


def test_the_site_name_is_not_used_as_a_name():
    pages = [replace(page, title=f"{page.title} | Riverside Library") for page in PAGES]
    assert [name.split()[0] for name in generate_names(pages)] == ["Astronomy", "Baking", "Sailing"]


def test_a_toc_title_is_used_as_the_name():
    toc_page = make_toc_page("Chapter 3. The Night Sky — Riverside Library")
    assert generate_names([*PAGES, toc_page], [np.append(GROUPS[0], 45), *GROUPS[1:]])[0] == "The Night Sky"


def make_toc_page(title, cited_pages=PAGES[:15]):
    return Document("https://example.org/sky", title, "\n".join(page.title for page in cited_pages))


def test_a_toc_outside_the_group_with_interleaved_headings_is_used():
    headings = "\n".join(f"{word} in brief" for word in SUBJECTS["sailing"].split() * 20)
    text = "".join(f"{page.title}\n{headings[:1500]}\n" for page in PAGES[:15])
    assert (
        generate_names([*PAGES, Document("https://example.org/sky", "The Night Sky", text)])[0]
        == "The Night Sky"
    )


def test_a_toc_names_only_its_best_matching_group():
    names = generate_names(
        [*PAGES, make_toc_page("The Night Sky")], [np.arange(6), np.arange(6, 15), *GROUPS[1:]]
    )
    assert [name == "The Night Sky" for name in names] == [False, True, False, False]


@pytest.mark.parametrize(
    ("title", "is_used"), [("Planets", True), ("Overview", False), ("Table of contents", False)]
)
def test_a_generic_toc_title_is_not_used(title, is_used):
    assert (generate_names([*PAGES, make_toc_page(title)])[0] == title) == is_used


def test_a_templated_toc_title_is_not_used():
    generated = [Document(f"u{n}", f"Uses of item {n}", "") for n in range(20)]
    assert generate_names([*PAGES, make_toc_page("Uses of telescopes")])[0] == "Uses of telescopes"
    assert generate_names([*PAGES, make_toc_page("Uses of telescopes"), *generated])[0].startswith(
        "Astronomy"
    )


def test_a_list_on_every_page_of_the_group_is_not_a_toc():
    menu = "\n" + make_toc_page("").text
    names = generate_names(transform_first_group(lambda n, page: replace(page, text=page.text + menu)))
    assert names[0].casefold() not in {page.title.casefold() for page in PAGES}


def test_a_site_wide_toc_names_no_group():
    toc_page = Document("https://example.org/all", "All our pages", "\n".join(page.title for page in PAGES))
    assert generate_names([*PAGES, toc_page], [np.append(GROUPS[0], 45), *GROUPS[1:]])[0].startswith(
        "Astronomy"
    )


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ("https://example.org/club/night-sky-and-planets/2024/", "Night sky and planets"),
        ("/files/club/Stargazing%20Notes/", "Stargazing Notes"),
        ("https://example.org/astr/", "Astronomy"),
        ("https://example.org/?in=/planets/", "Astronomy"),
    ],
)
def test_a_readable_directory_name_is_used_as_the_name(directory, expected):
    pages = transform_first_group(lambda n, page: replace(page, url=f"{directory}{n}.html"))
    assert generate_names(pages)[0] == expected


def test_the_root_directory_names_no_group():
    pages = [replace(page, url=f"/town/{n}") for n, page in enumerate(PAGES[:18])]
    assert generate_names(pages, np.split(np.arange(18), [15]))[0].startswith("Astronomy")


@pytest.mark.parametrize(("transform_title", "expected"), [(str, "urllib"), (str.lower, "Urllib")])
def test_a_lowercase_word_keeps_its_case_only_if_other_titles_are_capitalized(transform_title, expected):
    pages = [replace(page, title=transform_title(page.title)) for page in PAGES[15:]]
    pages = [Document(f"u{n}", f"urllib {n}", f"{n} on the urllib") for n in range(15)] + pages
    assert generate_names(pages)[0] == expected


def test_no_variant_of_a_reserved_name_is_used():
    first = generate_names(PAGES)[1]
    second = generate_names(PAGES, reserved_names=[first.upper() + "S"])[1]
    assert second != first
    assert set(second.lower().split()) <= set(SUBJECTS["baking"].split())


@pytest.mark.parametrize("text", ["", "the same words"])
def test_indistinguishable_groups_get_distinct_names(text):
    assert len(set(generate_names(make_pages(*[text] * 6), np.split(np.arange(6), 3)))) == 3


def test_chinese_names_are_whole_words():
    rng = random.Random(0)
    before, after = "我们去看新老大小好这那", "很也都在有是不了和能要"
    texts = [
        "。".join(f"{rng.choice(before)}{word}{rng.choice(after)}" for _ in range(12))
        for word in ["图书馆"] * 8 + ["足球"] * 8
    ]
    assert generate_names(make_pages(*texts), np.split(np.arange(16), 2)) == ["图书馆", "足球"]


def test_a_name_never_joins_unrelated_keywords():
    mixed_groups = [np.arange(30), GROUPS[2]]
    assert generate_names(PAGES, mixed_groups)[0] in ("Astronomy", "Baking")


def test_two_nouns_that_the_pages_coordinate_form_a_name():
    def make_page(n, _):
        noun = ["landlords", "tenants"][n % 2]
        text = f"{n} for the {noun}, by the {noun}." + " Advice for landlords and tenants." * (n == 0)
        return Document(f"u{n}", f"{n} for {noun}", text)

    assert generate_names(transform_first_group(make_page))[0] == "Landlords and tenants"


@pytest.mark.parametrize("closest", ["comets", "meteors"])
def test_the_phrase_that_is_closest_in_meaning_is_preferred(closest):
    pages = transform_first_group(
        lambda n, _: Document(f"u{n}", "", f"{n} on the comets, by the meteors. " * 2)
    )
    embeddings = Embeddings(
        np.eye(3).repeat(15, axis=0), lambda texts: np.eye(3)[[0 if text == closest else 1 for text in texts]]
    )
    assert generate_labels(build_corpus(pages, embeddings), GROUPS)[0].name.lower() == closest

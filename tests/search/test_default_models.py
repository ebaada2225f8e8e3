"""The real models, which `make models` downloads."""

import os
import random
import string
from pathlib import Path

import pytest
from huggingface_hub import constants
from tokenizers import Tokenizer

from geniusfilter.embeddings import sources
from geniusfilter.embeddings.unigram import UnigramTokenizer
from geniusfilter.search.index import generations
from geniusfilter.search.service import search_pages
from tests.search.helpers import search_titles
from tests.support.factories import make_page

pytestmark = pytest.mark.slow

ENGLISH_PAGES = {
    "Canteen": "School meals are £2.40 a day and are paid online. Families on low incomes are exempt.",
    "Pets": "Animals are not permitted on the premises, except guide animals.",
    "Workshop": "We repair every automobile and offer roadside towing.",
    "Health": "The physician visits the clinic on Tuesdays.",
}
GERMAN_PAGES = {
    "Mensa": "Eine warme Mahlzeit gibt es für drei Euro. Bezahlt wird mit der Karte.",
    "Bücherei": "Der Lesesaal ist von neun bis fünf Uhr offen, und die Ausleihe ist frei.",
}


@pytest.fixture(autouse=True)
def use_downloaded_models(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path(os.environ["TEST_MODEL_CACHE"]).expanduser()))
    try:
        for name in (sources.ENGLISH_MODEL, sources.MULTILINGUAL_MODEL):
            sources.find_model(name)
    except sources.ModelError:
        pytest.skip("the default embedding models are missing; run `make models`")


def test_an_english_collection_is_searched_by_meaning_but_not_for_nonsense():
    for title, text in ENGLISH_PAGES.items():
        make_page(title, text)
    assert search_titles("how much does lunch cost") == ["Canteen"]
    assert search_titles("can I bring my dog") == ["Pets"]
    assert search_titles("doctor") == ["Health"]
    assert generations.read_manifest().model.name == sources.ENGLISH_MODEL
    rng = random.Random(0)
    nonsense = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(6, 10))) for _ in range(50)]
    assert [query for query in [*nonsense, "quantum chromodynamics"] if search_pages(query).total] == []


def test_any_other_collection_gets_the_multilingual_model():
    for title, text in GERMAN_PAGES.items():
        make_page(title, text)
    assert search_titles("Wie viel kostet das Mittagessen?") == ["Mensa"]
    assert generations.read_manifest().model.name == sources.MULTILINGUAL_MODEL


def test_the_unigram_tokenizer_agrees_with_the_library():
    path = Path(sources.find_model(sources.MULTILINGUAL_MODEL).directory) / sources.TOKENIZER_FILE_NAME
    tokenizer, reference = UnigramTokenizer(path), Tokenizer.from_file(path).compile()
    other_scripts = "東京都の図書館、開館時間は？ مكتبة، библиотеке ห้องสมุด ＡＢＣ１ l’été os.path_join(x)"
    for chunk in " ".join([*ENGLISH_PAGES.values(), *GERMAN_PAGES.values(), other_scripts]).split():
        assert (
            tokenizer.encode_text(chunk) == reference.encode(chunk.lower(), add_special_tokens=False).ids
        ), chunk

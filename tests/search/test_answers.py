import pytest

from geniusfilter.search.service import search_pages
from tests.support.corpus import generate_text
from tests.support.factories import make_page

ANSWER = "A school lunch costs 3 euros. It is paid <b>online</b>."


@pytest.fixture(autouse=True, params=["with a model", "without one"])
def canteen(request, enable_database_access):
    if request.param == "with a model":
        request.getfixturevalue("embedding_model")
    make_page("Garden", f"The school has a garden. {generate_text('garden', 0)}")
    lines = [
        "Baking",
        generate_text("baking", 0),
        "What does lunch cost?",
        ANSWER,
        "Who bakes?",
        "Pupils do.",
    ]
    return make_page("Canteen", "\n".join(lines), headings="Baking\nWhat does lunch cost?\nWho bakes?")


@pytest.mark.parametrize("query", ["how much does lunch cost", "lunch cost?"])
def test_a_question_is_answered_by_a_quotation_with_its_source(client, query):
    payload = client.get("/api/v1/search", {"q": query}).json()
    answer, result = payload["answer"], payload["results"][0]
    assert (answer["text"], answer["title"]) == (ANSWER, "Canteen")
    assert (answer["section"]["title"], answer["open_url"]) == ("What does lunch cost?", result["open_url"])


def test_keywords_and_later_pages_get_no_answer():
    assert search_pages("lunch cost").answer is None
    assert search_pages("what does a school lunch cost?", limit=1).answer
    assert search_pages("what does a school lunch cost?", page=2, limit=1).answer is None


def test_there_is_no_answer_if_two_pages_fit_equally():
    lines = ["Stars", generate_text("astronomy", 0), "What does lunch cost?", "A school lunch costs 5 euros."]
    make_page("Other canteen", "\n".join(lines), headings="Stars\nWhat does lunch cost?")
    assert search_pages("how much does lunch cost").answer is None


def test_the_only_result_is_no_answer_if_it_has_little_of_the_question():
    response = search_pages("where can pupils park a bicycle or a scooter?")
    assert (response.total, response.answer) == (1, None)

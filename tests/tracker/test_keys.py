import pytest

from tracker import keys


@pytest.mark.parametrize(
    ("query", "variant"),
    [
        ("renew book", " Renew  BOOK?"),
        ("renew book", "renew, book ?!"),
        ("dónde está", "¿Dónde está?"),
        ("开放时间 游泳馆", "开放时间，游泳馆？"),
    ],
)
def test_case_whitespace_and_sentence_punctuation_do_not_change_the_key(query, variant):
    assert keys.compute_query_key(variant) == keys.compute_query_key(query) == keys.hash_to_int(query)


def test_operators_and_identifiers_have_distinct_keys():
    queries = ["a b", "a -b", '"a b"', "a.b", "a:b", "c", "c++", "c#", "net", ".net", "?", "!"]
    assert len({keys.compute_query_key(query) for query in queries} - {0}) == len(queries)


def test_the_key_list_includes_the_key_that_earlier_releases_stored():
    assert keys.list_query_keys("Why?") == [keys.hash_to_int("why"), keys.hash_to_int("why?")]
    assert keys.list_query_keys("why") == [keys.hash_to_int("why")]
    assert keys.list_query_keys(" ") == []

import random

import pytest

from clustering.common.errors import UserError
from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, search_titles
from tests.support.factories import make_page, publish_topics


def test_a_short_query_requires_all_words_except_stop_words():
    make_page("Dealing with bugs", "Reporting them helps. Use the tracker.")
    make_page("Annual report", "A year in figures.")
    make_page("Insects", "A bug is a small animal.")
    assert search_titles("report a bug") == ["Dealing with bugs"]
    assert not search_pages("report a bug").partial


def test_partial_matches_are_returned_if_no_page_has_all_words():
    make_page("Sockets", "Open a socket.")
    make_page("Zoo", "A zebra.")
    response = search_pages("socket zebra")
    assert (response.total, response.partial) == (2, True)


def test_a_long_query_ranks_the_page_with_most_of_its_words_first():
    make_page("Loans", "Renew a borrowed book at the library desk.")
    make_page("Hours", "The library opens at nine.")
    assert search_titles("how can I renew an overdue library book from home?")[0] == "Loans"


def test_a_phrase_requires_its_words_in_order():
    make_page("One", "Write a context manager.")
    make_page("Two", "The manager of this context.")
    make_page("Context", "Manager wanted.")
    assert search_titles('"context manager"') == search_titles("“context manager”") == ["One"]


def test_minus_excludes_a_word_or_phrase():
    make_page("Plain", "A socket without wrapping.")
    make_page("Secure", "A socket with ssl.SSLContext around it.")
    make_page("SSL", "Wraps a socket.")
    assert search_titles("socket -ssl") == search_titles("-ssl") == ["Plain"]
    assert "Plain" not in search_titles('socket -"without wrapping"')


def test_or_joins_the_adjacent_terms():
    make_page("A", "cat food")
    make_page("B", "dog food")
    make_page("C", "fish food")
    make_page("D", "dog lead")
    assert sorted(search_titles("cat OR dog food")) == ["A", "B"]


def test_site_type_and_topic_filters():
    guide = make_page("Guide", "rules", url="https://www.example.org/docs/guide.pdf", kind="pdf")
    make_page("Blog", "rules", url="https://blog.example.org/docsmith")
    make_page("Other", "rules", url="https://notexample.org/docs/")
    publish_topics({"Staff handbook": [guide]})
    assert sorted(search_titles("rules site:example.org")) == ["Blog", "Guide"]
    assert search_titles("rules site:https://example.org/docs/") == search_titles("type:PDF") == ["Guide"]
    assert search_titles("rules -site:example.org") == ["Other"]
    assert (
        search_titles("rules topic:staff-handbook")
        == search_titles('rules topic:"Staff Handbook"')
        == ["Guide"]
    )
    assert sorted(search_titles("rules -topic:staff-handbook")) == ["Blog", "Other"]
    assert search_titles("rules topic:nowhere") == []


def test_c_cpp_and_c_sharp_are_different_terms():
    for name in ("C", "C++", "C#"):
        make_page(f"Language {len(name)}{name[-1] == '#'}", f"Written in {name}, mostly.")
    for name in ("C", "C++", "C#"):
        [result] = search_pages(name).results
        assert f"<mark>{name}</mark>" in result.snippet


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("don't", "Please don’t shout."),
        ("e-mail", "Send an e-mail."),
        ("e-mail", "Send an email."),
        ("AND", "Salt and pepper."),
        ("OR", "Tea or coffee."),
        ("error: file", "An error in the file."),
        ("c++ (", "Use C++ here."),
        ("body:*", "The body of a request."),
        ("--verbose", "Pass --verbose to it."),
        ('"unclosed quote', "An unclosed quote."),
        ("running", "She runs daily."),
        ("os.path", "Call os.path.join first."),
        ("図書館", "東京都の図書館"),
        ("東京の図書館はどこ", "東京都の図書館"),
        ("館", "東京都の図書館"),
        ("도서관", "도서관에서 만나요"),
        ("احمد", "كتب أحمد رسالة"),
        ("Lowis", "Written by Löwis."),
        ("Löwis", "Written by Lo\u0308wis."),
        ("STRASSE", "Die Straße."),
        ("istanbul", "İstanbul'da değil, İstanbul."),
        ("zero\0byte", "A zero byte."),
    ],
)
def test_punctuation_accents_and_scripts_are_tokenized(query, text):
    make_page("Expected", text)
    make_page("Unrelated", "Nothing here. 京都")
    response = search_pages(query)
    assert [result.title for result in response.results] == ["Expected"]
    assert "<mark>" in response.results[0].snippet
    assert response.corrected is None


def test_a_version_number_matches_as_a_prefix():
    for version in ("1.3.2", "3.2", "3.2.1", "3.20"):
        make_page(f"Notes {version}", "Released on 12.05.2024.", url=f"https://example.org/{version}/")
    assert search_titles("3.2 notes") == ["Notes 3.2", "Notes 3.2.1"]
    assert search_titles("which notes were released for version 3.2?")[0] == "Notes 3.2"
    assert search_pages("2024").total == 4


def test_each_page_is_stemmed_in_its_own_language():
    make_page("English", "The houses of the town are old.")
    make_page("Deutsch", "Die Häuser der Stadt.", language="de-AT")
    assert search_titles("Haus") == ["Deutsch"]
    assert search_titles("house")[0] == "English"


def test_a_stem_matches_only_pages_in_its_language():
    make_page("Printing", "How to print a page.", language="en")
    make_page("Devices", "A page on the printer.", language="en")
    make_page("Deutsch", "Ein Haus.", language="de")
    assert search_titles("printer") == ["Devices"]
    assert search_titles("page -printer") == ["Printing"]


def test_a_page_without_a_language_uses_the_collection_language():
    make_page("Stadt", "Die Häuser der Stadt sind alt und wir haben sie nicht mit dem Bus besucht.")
    assert search_titles("Haus") == ["Stadt"]


def test_a_collection_in_several_undeclared_languages_is_stemmed_in_each():
    make_page("Stadt", "Die Häuser der Stadt sind alt und wir haben sie nicht mit dem Bus besucht. " * 4)
    make_page("Town", "They were running through the streets of the town, and it was not far. " * 4)
    make_page("東京", "東京都の図書館はとても大きいです。" * 100)
    assert (search_titles("Haus"), search_titles("runs"), search_titles("図書館")) == (
        ["Stadt"],
        ["Town"],
        ["東京"],
    )


def test_a_japanese_compound_is_searched_as_its_words():
    make_page("Whole", "前置き。パッケージ管理の話、続き。")
    make_page("Apart", "パッケージを管理する")
    make_page("Neither", "パッチとケージの管理")
    assert search_titles("パッケージ管理") == ["Whole", "Apart"]


@pytest.mark.parametrize("typo", ["dictonary", "dictionray", "Dicitonery", "dictio"])
def test_a_typo_is_corrected_and_reported(typo):
    make_page("Mappings", "A dictionary maps keys to values.")
    response = search_pages(f"{typo} keys -dictonaries")
    assert response.corrected == "dictionary keys -dictonaries"
    assert "<mark>dictionary</mark>" in response.results[0].snippet


def test_correction_skips_known_and_quoted_words_and_can_be_disabled():
    make_page("Mappings", "A dictionary, a house and a mouse.")
    assert search_pages("mouse").corrected is None
    assert search_pages('"dictonary"').total == search_pages("dictonary", correct=False).total == 0


def test_a_query_above_the_maximum_length_is_rejected():
    with pytest.raises(UserError, match="the most is 1000"):
        search_pages("(" * 5000)


def test_any_text_is_a_valid_query():
    page = make_page("Page", f"C++ sockets 図書館 {generate_filler(0)}")
    publish_topics({"Networks": [page]})
    tokens = [*"\"-()[]{}*:\\/+#'“”<>&%\0\n\ud800ـ\u0301ﷺ¶ ", " OR ", "topic:", "site:", "type:", " -", "  "]
    tokens += ["c", "socket", "networks", "図", "の", "x" * 70, "the", "9"]
    rng = random.Random(1)
    for _ in range(400):
        response = search_pages("".join(rng.choices(tokens, k=rng.randrange(12))))
        assert response.total == len(response.results) <= 1

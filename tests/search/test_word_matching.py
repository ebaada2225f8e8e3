"""Words match as people type them: joined, split, abbreviated to a prefix, and in each script's variants."""

import pytest

from geniusfilter.search.service import search_pages
from tests.search.helpers import make_text_page, search_titles
from tests.support.factories import make_page

# For each language, rows of a query and a text that contains it in another form only.
VARIANT_CASES = {
    "identifiers": (
        "en",
        [
            ("PendingOrder", "shop_cancelPendingOrder"),
            ("expired_token", "refreshExpiredTokens"),
            ("shipping label", "printShippingLabel"),
            ("taxrate", "getTaxRate"),
            ("readConfigFile", "read_config_file"),
            ("parse_json_body", "parseJSONBody"),
            ("isValid", "is_valid"),
            ("openlogfile", "open_log_file"),
            ("http", "XMLHttpRequest"),
            ("brien", "O'Brien"),
        ],
    ),
    "separators": (
        "en",
        [
            ("wifi", "Wi-Fi-enabled"),
            ("nodejs", "Node.js"),
            ("covid19", "COVID-19"),
            ("KX450", "KX-450"),
            ("ZR9", "ZR 9"),
            ("QT-200", "QT200"),
            ("MB 75", "MB75"),
            ("vue.js", "VueJS"),
            ("lap top", "laptop"),
            ("ebook", "e-books"),
            ("childcare", "child care"),
            ("web site", "website"),
            ("login", "log in"),
            ("set up", "setup"),
            ("25000", "25,000"),
            ("5551234", "555-1234"),
            ("ussr", "U.S.S.R."),
        ],
    ),
    "footnotes": (
        "en",
        [("aspirin", "aspirin1"), ("saline", "saline12")],
    ),
    "prefixes": (
        "en",
        [
            ("photo*", "Photosynthesis"),
            ("runni*", "running"),
            ("os.pa*", "os.path"),
            ("PendingOr*", "cancelPendingOrder"),
            ("KX4*", "KX-450"),
        ],
    ),
    "german": (
        "de",
        [
            ("Schloss", "Fahrradschlösser"),
            ("Sekretariat", "Schulsekretariat"),
            ("Haus", "Rathaus"),
            ("Kirche", "Kirchturmuhr"),
            ("Versicherung", "Krankenversicherungskarte"),
            ("Urlaubsantrag", "Antrag auf Urlaub"),
            ("Müllabfuhr", "Müll-Abfuhr"),
        ],
    ),
    "dutch": ("nl", [("verzekering", "zorgverzekering"), ("fietsenstalling", "stalling voor de fiets")]),
    "swedish": ("sv", [("försäkring", "sjukförsäkringen"), ("cykel", "cykelparkering")]),
    "persian": (
        "fa",
        [("نرم افزار", "نرم\u200cافزار"), ("دانش\u200cآموز", "دانش آموز"), ("کتاب", "کتاب\u200cفروشی")],
    ),
    "arabic": ("", [("مكتبة", "والمكتبة"), ("بالمدرسة", "مدرسة"), ("الطالب", "للطالب"), ("قلم", "قلمها")]),
    "hebrew": (
        "he",
        [("ספרייה", "ובספרייה"), ("בירושלים", "ירושלים"), ('צה"ל', "צהל"), ("תלמיד", "התלמידים")],
    ),
    "korean": (
        "ko",
        [("도서관에서", "도서관"), ("책을", "책"), ("학생들은", "학생이"), ("Python으로", "Python")],
    ),
    "apostrophes": ("en", [("Ankara", "Ankara'daki"), ("İzmir'de", "İzmir"), ("Müller", "Mueller")]),
    "japanese": ("ja", [("サーバー", "サーバ")]),
}


@pytest.mark.parametrize("kind", VARIANT_CASES)
def test_a_variant_matches_and_ranks_below_the_typed_form(kind):
    language, cases = VARIANT_CASES[kind]
    for index, (query, text) in enumerate(cases):
        make_text_page(f"v{index}", text, language)
        make_text_page(f"t{index}", query, language)
    for index, (query, _) in enumerate(cases):
        response = search_pages(query)
        assert [result.title for result in response.results] == [f"t{index}", f"v{index}"], query
        assert "<mark>" in response.results[1].snippet, query
        assert (response.corrected, response.partial) == (None, False), query


@pytest.mark.parametrize("kind", VARIANT_CASES)
def test_a_word_with_only_variant_matches_is_not_corrected(kind):
    language, cases = VARIANT_CASES[kind]
    for index, (_, text) in enumerate(cases):
        make_text_page(f"v{index}", text, language)
    for index, (query, _) in enumerate(cases):
        response = search_pages(query)
        assert ([result.title for result in response.results], response.corrected) == ([f"v{index}"], None)


def test_markers_digits_and_letter_forms_are_normalized_even_in_a_phrase():
    cases = [
        ("saline daily", "saline³ daily", "en"),
        ("since 2020", "since 2020¹²", "en"),
        ("see appendix", "¹See appendixᵃ", "en"),
        ("1402", "۱۴۰۲", "fa"),
        ("١٩٧٣", "1973", "ar"),
        ("2567", "ปี๒๕๖๗", "th"),
        ("1947", "१९४७", "hi"),
        ("जरूरी", "ज़रूरी", "hi"),
        ("abc123", "ＡＢＣ１２３", "ja"),
        ("ガイド", "ｶﾞｲﾄﾞ", "ja"),
        ("שלום", "שָׁלוֹם", "he"),
        ("istanbul limanı", "İstanbul'un limanı", "tr"),
        ("m2 of CO2", "m² of CO₂", "en"),
        ("hawaii", "Hawaiʻi", "en"),
    ]
    for index, (_, text, language) in enumerate(cases):
        make_text_page(f"v{index}", text, language)
    for index, (query, _, _) in enumerate(cases):
        assert search_titles(f'"{query}"') == [f"v{index}"], query


def test_words_are_not_split_or_joined_into_unrelated_ones():
    make_text_page(
        "English", "The rapist was not able to leave the car. Pet models won't rest. Step 1-2, 10³."
    )
    make_text_page("Longer", "A carpenter in a warehouse.")
    make_text_page("Deutsch", "Der Kaufpreis, ein Preis, die Wirtschaft, durchaus der Entschluss.", "de")
    queries = [
        "therapist",
        "notable",
        "NotAble",
        "carpet",
        "won",
        "12",
        "house",
        "enter",
        "Reis",
        "Wirt",
        "Schluss",
    ]
    assert {query: search_titles(query, correct=False) for query in queries} == {
        query: [] for query in queries
    }


def test_phrases_and_exclusions_match_no_variants():
    make_text_page("Hyphenated", "Use the Wi-Fi router and cancelPendingOrder.")
    make_text_page("Joined", "Use the wifi router.")
    assert search_titles('"wifi"') == ["Joined"]
    assert search_titles("router -wifi") == ["Hyphenated"]
    assert search_titles('"PendingOrder"') == search_titles('"rout*"') == []


def test_variants_match_in_a_long_query_and_an_or_group():
    make_text_page("Network", "Guests reach the wifi from the lobby.")
    make_text_page("Hotel", "Guests reach the pool from the lobby.")
    assert search_titles("can guests reach Wi-Fi from the lobby") == ["Network", "Hotel"]
    assert search_titles("ethernet OR wi-fi") == search_titles("ethernet OR wif*") == ["Network"]


def test_both_constituents_of_a_compound_are_required():
    make_text_page("Beide", "Ein Schloss für das Fahrrad.", "de")
    make_text_page("Eines", "Ein Schloss am See.", "de")
    assert search_titles("Fahrradschloss") == ["Beide"]


def test_an_english_word_is_not_split_on_a_page_that_declares_german():
    make_text_page("Mislabelled", "The pump and its kind of work, for a man.", "de")
    assert search_titles("mankind") == []


def test_the_file_name_and_the_path_match_like_text():
    make_page("Scan", "Keep this.", url="https://example.org/Heating/boilerWarranty_KX-450.pdf", kind="pdf")
    for query in ("boiler warranty", "heating", "KX450", "boilerWarranty_KX-450.pdf"):
        assert search_titles(query) == ["Scan"], query


def test_a_prefix_with_many_completions_matches_the_most_frequent():
    make_text_page("Rare", " ".join(f"uni{number}" for number in range(500)))
    for index in range(2):
        make_text_page(f"Frequent {index}", "The universities.")
    assert sorted(search_titles("uni*")) == ["Frequent 0", "Frequent 1", "Rare"]


def test_only_the_first_four_prefixes_are_expanded():
    make_text_page("Plants", "Photosynthesis.")
    assert search_titles("aa* OR bb* OR cc* OR photo*") == ["Plants"]
    assert search_titles("aa* OR bb* OR cc* OR dd* OR photo*") == []


def test_an_asterisk_after_one_letter_is_not_a_prefix():
    make_text_page("Search", "The A* algorithm.")
    make_text_page("Fruit", "Apples.")
    assert search_titles("A*") == ["Search"]


def test_a_minus_before_one_letter_is_a_command_line_option():
    make_text_page("Command", "Run python -m venv to create it.")
    make_text_page("Overview", "Python has a venv module.")
    assert search_titles("python -m venv") == ["Command", "Overview"]
    assert search_titles('python -"m" venv') == ["Overview"]

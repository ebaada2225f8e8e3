import random
import subprocess
import sys
from collections import Counter

import pytest

from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.text.language import detect_language, extract_terms
from clustering.algorithms.types import Document
from tests.clustering.synthetic_pages import make_pages

SAMPLES = {
    "en": "The library is open on Sundays, and you can borrow up to ten books at a time.",
    "de": "Die Bibliothek ist auch am Sonntag geöffnet, und man kann sich bis zu zehn Bücher ausleihen.",
    "fr": "La bibliothèque est ouverte le dimanche, et vous pouvez emprunter dix livres à la fois.",
    "es": "La biblioteca abre los domingos, y usted puede llevarse hasta diez libros para su casa.",
    "ru": "Библиотека открыта и по воскресеньям, и вы можете взять до десяти книг, если они вам нужны.",
    "ar": "المكتبة مفتوحة في يوم الأحد ويمكن أن تستعير من هذه الكتب ما تريد إلى نهاية الشهر",
    "ja": "図書館は日曜日も開いていて、本を十冊まで借りることができます。",
    "zh": "图书馆星期天也开放，每次最多可以借十本书。",
    "ko": "도서관은 일요일에도 문을 열고 책을 열 권까지 빌릴 수 있습니다.",
}


def get_stem_counts(corpus, page):
    row = corpus.counts[[page]]
    return {corpus.stems[column]: count for column, count in zip(row.indices, row.data, strict=True)}


@pytest.mark.parametrize(("language", "text"), SAMPLES.items())
def test_the_language_is_detected(language, text):
    assert detect_language([text]) == build_corpus(make_pages(text)).language == language


@pytest.mark.parametrize("texts", [[], [""], ["x = y[i] + 42"], ["telescope nebula"]])
def test_the_default_language_is_english(texts):
    assert detect_language(texts) == "en"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The children’s computers aren't running 42 tests", ["children", "comput", "run", "test"]),
        ("en", "C++, C# and snake_case", ["c++", "c#", "snake", "case"]),
        ("de", "Die Bücher und das Buch", ["buch", "buch"]),
        ("fr", "l'école et les écoles", ["écol", "écol"]),
        ("ja", "東京都の図書館とライブラリ", ["東京", "京都", "図書", "書館", "ライブラリ"]),
        ("hi", "पुस्तकालय।", ["पुस्तकालय"]),
        ("xx", "ﬁne words", ["fine", "words"]),
    ],
)
def test_term_extraction_depends_on_the_language(language, text, expected):
    assert extract_terms(text, language) == expected


def test_a_corpus_counts_stems_and_keeps_their_most_frequent_form():
    corpus = build_corpus(
        iter([Document("u", "Libraries", "The libraries of NASA; two libraries, one library.")])
    )
    assert get_stem_counts(corpus, 0) == {"librari": 4, "nasa": 1}
    assert corpus.words == ("libraries", "NASA")
    assert corpus.lengths.tolist() == [9]


def test_the_length_of_a_truncated_page_is_extrapolated():
    assert build_corpus(make_pages("seven letters " * 50_000)).lengths[0] == pytest.approx(100_000, rel=0.01)


def test_stop_words_of_a_secondary_language_are_removed():
    german = (
        "Der Hund und die Katze sind nicht mit uns auf das Dach gegangen, weil sie sich vor dem Wetter "
        "fürchten, aber wir haben auch noch einen Vogel, wenn ihr ihn durch oder über diese Tür wollt."
    )
    corpus = build_corpus(make_pages(*[SAMPLES["en"]] * 10, german))
    assert corpus.language == "en"
    assert {"Hund", "Katze"} <= set(corpus.words)
    assert not {"und", "nicht", "weil"} & set(corpus.words)


@pytest.mark.parametrize("seed", range(20))
def test_build_corpus_and_extract_terms_agree(seed):
    rng = random.Random(seed)
    pieces = [
        *" ".join(SAMPLES.values()).split()[:20],
        *"'’-_+#.\n\t\0¶\u0301\u200c\ud800図書のラ😀ﬁİ½",
        " ",
        " ",
    ]
    text = "".join(rng.choices(pieces, k=200))
    corpus = build_corpus(make_pages(text))
    assert get_stem_counts(corpus, 0) == Counter(extract_terms(text, corpus.language))


def test_nearest_centroid_imports_no_heavy_library():
    script = (
        "import sys, clustering.algorithms.topics.nearest_centroid;"
        "print({'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"

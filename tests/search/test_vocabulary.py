import random

from rapidfuzz.distance import OSA

from geniusfilter.search.index.analysis import Analyzer, get_word_pattern
from geniusfilter.search.index.vocabulary import Vocabulary, write_vocabulary


def test_lookups_equal_a_linear_scan(tmp_path):
    rng = random.Random(0)
    words = {"".join(rng.choices("abcя", k=rng.randint(3, 7))) for _ in range(2000)}
    first_words = set(rng.sample(sorted(words), 300))
    write_vocabulary(tmp_path, first_words)
    write_vocabulary(tmp_path, words - first_words)
    vocabulary = Vocabulary(tmp_path)
    for _ in range(100):
        query = "".join(rng.choices("abcяz", k=rng.randint(1, 6)))
        assert vocabulary.has_word(query) == (query in words)
        assert vocabulary.list_completions(query) == sorted(word for word in words if word.startswith(query))
        if len(query) > 3:
            expected = sorted(word for word in words if OSA.distance(word, query) == 1)
            assert vocabulary.find_similar_words(query, max_edits=1) == expected


def test_an_empty_vocabulary_finds_nothing(tmp_path):
    write_vocabulary(tmp_path, set())
    vocabulary = Vocabulary(tmp_path)
    assert not vocabulary.has_word("word")
    assert vocabulary.list_completions("word") == vocabulary.find_identifiers(["word"]) == []


def test_any_text_has_one_term_per_word_and_single_line_entries():
    tokens = [*"aB7-_./,'’ ³¹①½ﷺ۴๒図의\u200c\u200f\u0301\u2028\x85ـ", "Wi", "C++", "İ", "ß", "3.2"]
    rng = random.Random(0)
    for language in ("en", "de", "tr"):
        entries = set()
        analyzer = Analyzer(language, entries)
        for _ in range(1000):
            text = "".join(rng.choices(tokens, k=rng.randrange(10)))
            assert len(analyzer.extract_terms(text)) == len(get_word_pattern(text).findall(text)), text
        assert all(entry.splitlines() == [entry] for entry in entries if entry)

import io
import json
import random

import pytest
from django.core.management import CommandError, call_command
from sklearn.metrics import ndcg_score

from clustering.common.errors import UserError
from geniusfilter.evaluation.answer_overlap import overlaps_evidence
from geniusfilter.evaluation.judged_queries import read_judged_queries
from geniusfilter.evaluation.ranking_metrics import score_ranking
from tests.support.factories import make_page
from tracker.models import Search

CARDS, FINES = "https://example.org/cards", "https://example.org/fines"


@pytest.fixture
def evaluate_queries(db, tmp_path):
    def run_command(records, *options):
        path, output = tmp_path / "queries.jsonl", io.StringIO()
        path.write_text("\n".join(map(json.dumps, records)))
        call_command("evaluate", "--queries", path, *options, stdout=output)
        return json.loads(output.getvalue()) if "--json" in options else output.getvalue()

    return run_command


@pytest.fixture
def pages(db):
    make_page("Cards", "A library card is free. Renew it at the desk.")
    make_page("Fines", "Late books cost money, which you pay with your card.")
    make_page("Staff", "The rota of the desk.", hidden=True)


@pytest.mark.parametrize("seed", range(10))
def test_ndcg_equals_that_of_scikit_learn(seed):
    rng = random.Random(seed)
    ranked, relevant = rng.sample(range(30), 30), set(rng.sample(range(30), rng.randint(1, 15)))
    expected = ndcg_score([[item in relevant for item in ranked]], [list(range(30, 0, -1))], k=10)
    assert score_ranking(ranked, relevant).ndcg == pytest.approx(expected)


def test_queries_are_scored_worst_first_and_not_recorded(pages, evaluate_queries):
    result = evaluate_queries(
        [
            {"text": "renew", "relevant": [CARDS, "http://www.example.org/cards/"]},
            {"text": "cards", "relevant": [FINES]},
            {"text": "rota", "relevant": ["https://example.org/staff", "https://example.org/gone"]},
            {"text": "unjudged", "relevant": []},
        ],
        "--json",
    )
    assert (result["query_count"], result["skipped_count"]) == (3, 1)
    assert result["ndcg"] == pytest.approx((1 + 0.6309) / 3, abs=1e-4)
    assert (result["mrr"], result["recall"]) == pytest.approx((0.5, 2 / 3))
    assert [(query["text"], query["rank"]) for query in result["queries"]] == [
        ("rota", None),
        ("cards", 2),
        ("renew", 1),
    ]
    assert result["missing_urls"] == ["https://example.org/staff", "https://example.org/gone"]
    assert not Search.objects.exists()


def test_an_answer_is_correct_if_it_is_from_a_relevant_page_and_overlaps_the_evidence(
    pages, evaluate_queries
):
    answer, question = "A school lunch costs 3 euros a day.", "how much does lunch cost"
    text = f"Menus\nSoup is served daily.\nWhat does lunch cost?\n{answer}"
    url = make_page("Canteen", text, headings="Menus\nWhat does lunch cost?").url
    records = [
        {"text": question, "relevant": [url], "evidence": [answer]},
        {"text": question, "relevant": [url], "evidence": ["Soup is served daily."]},
        {"text": question, "relevant": [CARDS], "evidence": [answer]},
        {"text": question, "relevant": [url]},
        {"text": "lunch", "relevant": [url], "evidence": [answer]},
    ]
    result = evaluate_queries(records, "--json")
    assert (result["answer_rate"], result["answer_precision"]) == pytest.approx((4 / 5, 1 / 3))
    assert "overlap the evidence: 33.3%" in evaluate_queries(records)


@pytest.mark.parametrize(
    ("quotation", "expected"),
    [
        ("Note: you must PAY the tax by the end of the sixth month after a sale.", True),
        ("You must pay the tax by the end of the year in which you sold the house.", False),
        ("sixth month", True),
        ("…", False),
    ],
)
def test_overlap_needs_a_long_run_or_a_whole_quotation(quotation, expected):
    answer = "You must pay the tax by the end of the sixth month after the death."
    assert overlaps_evidence(answer, [quotation]) == expected


def test_text_output_lists_the_worst_queries_and_missing_urls(pages, evaluate_queries):
    output = evaluate_queries(
        [{"text": "renew", "relevant": [CARDS]}, {"text": "late\nbooks", "relevant": ["/files/a/b.pdf"]}]
    )
    assert "2        0.500    0.500   0.500" in output
    assert f"late books  {FINES}" in output
    assert "renew" not in output
    assert "/files/a/b.pdf" in output


@pytest.mark.parametrize(
    "content",
    [
        f'[{{"Query": "café, hours", "url": ["{CARDS}", "/files/a/b, c.pdf"]}}]'.encode(),
        f'text,relevant\n"café, hours",{CARDS}\n"café, hours","/files/a/b, c.pdf"\n'.encode(),
        f'Test set\r\nQuestion;URLs\r\ncafé, hours;"{CARDS}\n/files/a/b, c.pdf"\r\n'.encode("utf-16"),
        f"text\trelevant\ncafé, hours\t['{CARDS}', '/files/a/b, c.pdf']\n".encode(),
    ],
)
def test_json_and_csv_give_the_same_query(tmp_path, content):
    (path := tmp_path / "queries").write_bytes(content)
    [query] = read_judged_queries(path)
    assert (query.text, query.relevant_urls) == ("café, hours", [CARDS, "/files/a/b, c.pdf"])


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"relevant": [CARDS]}, "Line 1 needs “text”"),
        ({"text": "renew", "relevant": [7]}, "Line 1: “relevant” must be"),
        ({"text": "renew " * 500, "relevant": [CARDS]}, "Line 1: .*1,?000"),
        ({"text": "renew"}, "No query in the file has a URL"),
    ],
)
def test_invalid_query_is_reported_with_its_cause(pages, evaluate_queries, record, message):
    with pytest.raises(UserError, match=message):
        evaluate_queries([record])


def test_empty_collection_is_an_error(evaluate_queries):
    with pytest.raises(UserError, match="no pages"):
        evaluate_queries([{"text": "renew", "relevant": [CARDS]}])


def test_exactly_one_input_is_required():
    for arguments in ([], ["corpus.jsonl", "--queries", "queries.jsonl"]):
        with pytest.raises(CommandError, match="--queries"):
            call_command("evaluate", *arguments)

import json

import pytest

from clustering.common.errors import UserError
from tests.support.corpus import run_command

pytestmark = pytest.mark.django_db


def test_defaults():
    values = json.loads(run_command("config", "--json"))
    assert [values[key] for key in ("preset", "threshold", "neighbours", "exemplars")] == [
        "adaptive",
        None,
        5,
        8,
    ]


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("preset", "Paper", "paper"),
        ("threshold", "25", "25"),
        ("threshold", "auto", "auto"),
        ("url-labels", "no", "off"),
        ("login_only", "true", "on"),
        ("names", "TOEFL, Java", "TOEFL, Java"),
    ],
)
def test_a_valid_value_is_stored(key, text, expected):
    run_command("config", key, text)
    assert run_command("config", key) == f"{expected}\n"


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("threshold", "0"),
        ("threshold", "nan"),
        ("threshold", "forty"),
        ("neighbours", "2.5"),
        ("neighbours", "auto"),
        ("preset", "best"),
        ("approval", "maybe"),
        ("embed_origins", "example.org"),
    ],
)
def test_an_invalid_value_is_rejected_and_not_stored(key, text):
    before = run_command("config")
    with pytest.raises(UserError, match=f"{key}.*{text}"):
        run_command("config", key, text)
    assert run_command("config") == before


def test_an_unknown_key_lists_the_valid_keys():
    with pytest.raises(UserError, match="exemplars"):
        run_command("config", "examples")

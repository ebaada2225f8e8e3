"""Checks the catalogs in `locale/` against the source. `make messages` updates and compiles them."""

import ast
import re
from pathlib import Path

import polib
import pytest
from django.conf import settings
from jinja2 import Environment
from jinja2.ext import extract_from_ast

PROJECT_ROOT = Path(__file__).parents[2]
GETTEXT_FUNCTIONS = ("_", "gettext", "gettext_lazy", "gettext_noop", "ngettext")
LANGUAGES = [code for code, _name in settings.LANGUAGES if code != "en"]


@pytest.fixture(scope="module")
def public_messages():
    """The singular form of every message in the public site's templates and in the Python source."""
    messages = set()
    for path in (PROJECT_ROOT / "templates/jinja2").rglob("*.*"):
        messages.update(message for _, _, message in extract_from_ast(Environment().parse(path.read_text())))
    for path in (PROJECT_ROOT / "geniusfilter").rglob("*.py"):
        if "panel" not in path.relative_to(PROJECT_ROOT).parts and "gettext" in (source := path.read_text()):
            messages.update(
                node.args[0].value
                for node in ast.walk(ast.parse(source))
                if isinstance(node, ast.Call)
                and getattr(node.func, "id", "") in GETTEXT_FUNCTIONS
                and isinstance(node.args[0], ast.Constant)
            )
    return messages


def load_catalog(language, suffix):
    """Map each translated message to its translations, one for each plural form."""
    path = PROJECT_ROOT / f"locale/{language}/LC_MESSAGES/django.{suffix}"
    entries = polib.mofile(path) if suffix == "mo" else polib.pofile(path).translated_entries()
    return {entry.msgid: list(entry.msgstr_plural.values()) or [entry.msgstr] for entry in entries}


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_public_message_is_translated_and_compiled(language, public_messages):
    catalog = load_catalog(language, "mo")
    assert set(catalog) == public_messages
    assert catalog == load_catalog(language, "po")


@pytest.mark.parametrize("language", LANGUAGES)
def test_translations_keep_the_markup_and_add_no_placeholder(language):
    for message, translations in load_catalog(language, "mo").items():
        for translation in translations:
            tags, placeholders = (
                [sorted(re.findall(pattern, text)) for text in (message, translation)]
                for pattern in (r"<[^>]*>", r"%(?:\(\w+\))?.")
            )
            assert tags[0] == tags[1], message
            # An Arabic singular or dual leaves the number out.
            assert set(placeholders[0]) >= set(placeholders[1]), message

"""Serves the public site in the language that the browser prefers."""

from collections.abc import Callable

from django.conf.locale import LANG_INFO
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.cache import patch_vary_headers

from clustering.translations import get_language_code

# The catalogs in `locale/` that no native speaker has reviewed.
MODEL_TRANSLATED_LANGUAGES = ("ar", "de", "es", "fr")
# Django names only the variants of these.
_EXTRA_LANGUAGE_NAMES = {"zh": "中文"}
# The admin panel has no translation, and programs read the API's messages.
_UNTRANSLATED_PREFIXES = ("/admin/", "/api/")
# Supplies the labels of searchbox.js.
_SUGGEST_PATH = "/api/v1/suggest"


class LanguageMiddleware:
    """Unlike Django's `LocaleMiddleware`, it skips some paths, and sets no Content-Language on documents."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(_UNTRANSLATED_PREFIXES) and request.path_info != _SUGGEST_PATH:
            return self.get_response(request)
        with translation.override(translation.get_language_from_request(request)):
            response = self.get_response(request)
        patch_vary_headers(response, ["Accept-Language"])
        return response


def format_language_name(tag: str) -> str:
    """Return the name of the language `tag` in that language, or the tag if it is unknown."""
    info = LANG_INFO.get(get_language_code(tag), {})
    name = _EXTRA_LANGUAGE_NAMES.get(get_language_code(tag)) or str(info.get("name_local", tag))
    return name[:1].upper() + name[1:]


def is_model_translated() -> bool:
    return translation.get_language().partition("-")[0] in MODEL_TRANSLATED_LANGUAGES

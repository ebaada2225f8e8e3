from django.http import HttpRequest
from django.utils.translation.trans_real import parse_accept_lang_header

MAX_BROWSER_LANGUAGES = 6


def get_browser_languages(request: HttpRequest) -> list[str]:
    """Return the first language tags of the Accept-Language header, the preferred one first."""
    entries = parse_accept_lang_header(request.META.get("HTTP_ACCEPT_LANGUAGE", ""))
    return [tag for tag, quality in entries[:MAX_BROWSER_LANGUAGES] if quality and tag != "*"]

"""Split off, append and redact query parameters that are credentials, such as `access_token`."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

# These match a parameter name in lower case, without punctuation.
_SECRET_NAME = re.compile(
    r".*(token|secret|password|passwd|credential|signature|(api|access|auth|private|subscription|feed)key)"
    r"|pwd|sig|jwt|bearer|authorization"
)
_PAGINATION_NAME = re.compile(r".*(page|next|continuation|resumption|sync)token")
_SIGNATURE_NAME = re.compile(r"sig|.*signature")
# These also select content, as in `?key=history`, so their value must look generated.
_AMBIGUOUS_NAMES = ("key", "auth", "pass")
_GENERATED_VALUE = re.compile(r"(?=.*\d)(?=.*[a-zA-Z]).{16,}")
# A shorter value could be an ordinary word, so it is redacted only after its parameter name.
_MIN_BARE_VALUE_LENGTH = 16


def split_secret_query(url: str) -> tuple[str, str]:
    """Return `url` without its credential parameters, and those parameters as a query string."""
    base, _, query = url.partition("#")[0].partition("?")
    pairs = query.split("&")
    if not (secret_pairs := [pair for pair in pairs if _is_secret(pair)]):
        return url, ""
    public_query = "&".join(pair for pair in pairs if pair not in secret_pairs)
    return base + (f"?{public_query}" if public_query else ""), "&".join(secret_pairs)


def append_secret_query(url: str, secret_query: str) -> str:
    """Return `url` with those parameters of `secret_query` that it does not have already."""
    base, _, query = url.partition("?")
    pairs = query.split("&") if query else []
    names = set(map(_normalize_name, pairs))
    pairs += [pair for pair in secret_query.split("&") if _normalize_name(pair) not in names]
    return f"{base}?{'&'.join(pairs)}"


def has_signature(secret_query: str) -> bool:
    """Return True for the query of a signed URL, which is valid for that URL alone."""
    return any(_SIGNATURE_NAME.fullmatch(_normalize_name(pair)) for pair in secret_query.split("&"))


def redact_text(text: str, secret_query: str) -> str:
    """Remove the parameters of `secret_query` from every URL in `text`, and long values wherever they are."""
    return re.sub(_build_pattern(secret_query), "", text)


def redact_bytes(data: bytes, secret_query: str) -> bytes:
    """Apply `redact_text` to `data` in any ASCII-compatible encoding."""
    return re.sub(_build_pattern(secret_query).encode(), b"", data)


def _is_secret(pair: str) -> bool:
    name, value = _normalize_name(pair), pair.partition("=")[2]
    if name in _AMBIGUOUS_NAMES:
        return bool(_GENERATED_VALUE.fullmatch(value))
    return bool(value and _SECRET_NAME.fullmatch(name) and not _PAGINATION_NAME.fullmatch(name))


def _normalize_name(pair: str) -> str:
    return re.sub(r"[\W_]", "", unquote(pair.partition("=")[0]).lower())


@lru_cache(maxsize=16)
def _build_pattern(secret_query: str) -> str:
    parameters, bare_values = [], []
    for pair in secret_query.split("&"):
        name, _, value = pair.partition("=")
        encoded = quote(unquote(value), safe="")
        variants = {value, unquote(value), encoded, quote(value, safe=""), quote(encoded)}
        value_pattern = "|".join(map(re.escape, sorted(variants, key=len, reverse=True)))
        parameters.append(rf"{re.escape(name)}(?:=|%3[Dd])(?:{value_pattern})(?![A-Za-z0-9_-])")
        if len(value) >= _MIN_BARE_VALUE_LENGTH:
            bare_values.append(value_pattern)
    parameter, separator = f"(?:{'|'.join(parameters)})", "(?:&amp;|&#0?38;|&)"
    return "|".join(
        [
            rf"{separator}{parameter}",
            # At the start of a query, the question mark stays if other parameters follow.
            rf"\?{parameter}(?:{separator}{parameter})*+(?!&)",
            rf"(?<=\?)(?:{parameter}{separator})+",
            rf"(?<=%3[Ff]|%26){parameter}",
            *bare_values,
        ]
    )

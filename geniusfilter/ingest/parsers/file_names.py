"""Decides by its name whether a file in a directory may be published."""

import re
from urllib.parse import unquote

from geniusfilter.ingest.parsers import media_types

_HIDDEN_PATTERN = re.compile(r"\..*|~\$.*|node_modules|__pycache__|__MACOSX|\$RECYCLE\.BIN", re.DOTALL)
# Files that operating systems and editors leave behind.
_RESIDUE_PATTERN = re.compile(
    r"thumbs\.db|desktop\.ini|icon\r|.*(~|\.(tmp|temp|swp|bak|lock|part|crdownload|pyc|lnk))", re.IGNORECASE
)
_KEY_FILE_PATTERN = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519).*|authorized_keys|known_hosts|htpasswd|passwd|shadow|wallet\.dat"
    r"|(secret|private|api)[ _.-]?key.*|service[_-]?account.*\.json|wp-config\.php"
    r"|.*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|keychain|kdbx?|gpg|pgp|ovpn|tfstate|tfvars)",
    re.IGNORECASE,
)
_PASSWORD_LIST_PATTERN = re.compile(r"(\b|_)(passwords|credentials|secrets?|logins)(\b|_)", re.IGNORECASE)
# A document in another format, such as "Choosing passwords.docx", is more likely advice than a list.
_PASSWORD_LIST_KINDS = (None, "csv", "xlsx", "xls", "ods", "image")

_SITE_ASSET_SUFFIXES = frozenset(
    {
        "css",
        "scss",
        "less",
        "js",
        "mjs",
        "map",
        "wasm",
        "webmanifest",
        "ico",
        "woff",
        "woff2",
        "ttf",
        "otf",
        "eot",
    }
)
# These are assets only within a site.
_SITE_DATA_SUFFIXES = frozenset(
    {
        *media_types.ASSET_MEDIA_TYPE_BY_SUFFIX,
        "json",
        "xml",
        "rss",
        "atom",
        "inv",
        "gz",
        "br",
        "php",
        "asp",
        "aspx",
        "jsp",
        "cgi",
        "",
    }
)


def is_hidden(name: str) -> bool:
    return bool(_HIDDEN_PATTERN.fullmatch(name))


def is_residue(name: str) -> bool:
    return bool(_RESIDUE_PATTERN.fullmatch(name))


def is_secret(name: str) -> bool:
    """Return True if the file `name` suggests a key, or a table of passwords."""
    kind = media_types.KIND_BY_SUFFIX.get(media_types.get_suffix(name))
    return kind in _PASSWORD_LIST_KINDS and bool(
        _KEY_FILE_PATTERN.fullmatch(name) or _PASSWORD_LIST_PATTERN.search(name)
    )


def is_download(url: str, content_type: str) -> bool:
    """Return True if a crawled `url` names a file that is worth listing: no web page, asset or secret."""
    return not (
        "?" in url
        or "html" in content_type
        or is_site_asset(media_types.get_suffix(url), is_within_site=True)
        or is_secret(unquote(url.rpartition("/")[2]))
    )


def is_site_asset(suffix: str, is_within_site: bool) -> bool:
    """Return True if a file with `suffix` is part of a website's presentation rather than a document."""
    return suffix in _SITE_ASSET_SUFFIXES or (is_within_site and suffix in _SITE_DATA_SUFFIXES)

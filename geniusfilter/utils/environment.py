"""Read and validate the GENIUSFILTER_* environment variables. An empty value counts as unset."""

import os
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import environ
import platformdirs

from clustering.common.errors import UserError

SECRET_KEY_FILE = "secret-key"
OWNER_ONLY_UMASK = 0o077
SQLITE_ENGINE = "django.db.backends.sqlite3"


def get_variable(name: str) -> str:
    return os.environ.get(f"GENIUSFILTER_{name}", "")


def get_data_directory() -> Path:
    return Path(get_variable("DATA_DIR") or platformdirs.user_data_dir("geniusfilter")).expanduser().resolve()


def get_url_variable(name: str) -> str:
    """Validate the URL here, because the libraries' error messages would quote part of its password."""
    try:
        _ = urlsplit(get_variable(name)).port
    except ValueError:
        raise UserError(
            f"GENIUSFILTER_{name} has a malformed host or port. "
            "In a password, write / ? # [ ] as %2F %3F %23 %5B %5D."
        ) from None
    return get_variable(name)


def get_public_url() -> SplitResult:
    text = get_url_variable("PUBLIC_URL").rstrip("/")
    url = urlsplit(text)
    if text and (url.scheme not in ("http", "https") or not url.hostname):
        raise UserError(f"GENIUSFILTER_PUBLIC_URL must look like https://example.org/search, not “{text}”.")
    return url


def get_trusted_proxies() -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(entry) for entry in get_variable("TRUSTED_PROXIES").replace(",", " ").split()]
    except ValueError as error:
        raise UserError(
            "GENIUSFILTER_TRUSTED_PROXIES must list IP addresses or networks, "
            f"such as 127.0.0.1,10.0.0.0/8: {error}."
        ) from None


def get_secret_key() -> str:
    """Return the secret key, or "" until `install.prepare_data_directory` has generated one."""
    if key := get_variable("SECRET_KEY"):
        return key
    if get_variable("BROKER_URL"):
        raise UserError("Set GENIUSFILTER_SECRET_KEY: with a broker, every machine needs the same one.")
    path = get_data_directory() / SECRET_KEY_FILE
    return path.read_text() if os.access(path, os.R_OK) else ""


def get_database_settings() -> dict[str, Any]:
    url = get_url_variable("DATABASE_URL")
    if url and not url.startswith(("postgres://", "postgresql://", "sqlite://")):
        raise UserError("GENIUSFILTER_DATABASE_URL must start with postgres:// or sqlite://.")
    default_config = {"ENGINE": SQLITE_ENGINE, "NAME": str(get_data_directory() / "geniusfilter.sqlite3")}
    config: dict[str, Any] = environ.Env.db_url_config(url) if url else default_config
    options: dict[str, Any] = config.get("OPTIONS", {})
    if config["NAME"] in ("", ":memory:") and "service" not in options:
        raise UserError(
            "GENIUSFILTER_DATABASE_URL must end with the name of a database or, for SQLite, a file."
        )
    if config["ENGINE"] != SQLITE_ENGINE:
        # Without a timeout, an unresponsive server blocks every request and health check for minutes.
        options = {"connect_timeout": 10, **options}
        return {
            **config,
            "OPTIONS": options,
            "CONN_MAX_AGE": 600,
            "CONN_HEALTH_CHECKS": True,
            # Behind a transaction pooler, a cursor is lost when its transaction ends.
            "DISABLE_SERVER_SIDE_CURSORS": True,
        }
    # An IMMEDIATE transaction waits for the write lock. A DEFERRED one fails if another has written.
    options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-16000",
    }
    return {**config, "CONN_MAX_AGE": None, "OPTIONS": options}


def get_languages(locale_directories: list[Path]) -> list[str]:
    """Return the configured language, or else English and each one with a catalog in `locale_directories`."""
    if language := get_variable("LANGUAGE"):
        return [language]
    locale_names = {"en"}
    for directory in locale_directories:
        with suppress(OSError):
            locale_names.update(path.parts[-3] for path in directory.glob("*/LC_MESSAGES/django.mo"))
    return sorted(name.replace("_", "-").lower() for name in locale_names)

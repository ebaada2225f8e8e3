"""Resolve a URL, a path or an upload to its existing source or to a new one. Nothing is saved."""

import re
from itertools import count
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.utils.text import slugify

from clustering.common.errors import UserError
from geniusfilter.ingest.credentials.secret_queries import split_secret_query
from geniusfilter.ingest.models import Source, Upload
from geniusfilter.ingest.parsers.types import sanitize_text
from geniusfilter.ingest.sources import source_files
from geniusfilter.utils import limits, url_normalization

_MOVE_SAMPLE_SIZE = 50
_MAX_NAME_LENGTH = 200
# Leaves room in `Source.slug` for a numeric suffix.
_MAX_SLUG_STEM_LENGTH = 70


def resolve_source(location: str) -> Source:
    if "://" in location:
        return _resolve_url(location)
    path = _resolve_existing_path(location)
    source = Source(location=str(path), name=path.name[:_MAX_NAME_LENGTH] or "/")
    source.kind = Source.Kind.DIRECTORY if path.is_dir() else source_files.detect_source_kind(source)
    existing_source = (
        Source.objects.exclude_removing().filter(location=source.location, kind=source.kind).first()
    )
    return existing_source or _find_moved_source(path) or _initialize_source(source)


def normalize_location(text: str) -> str:
    """Return `text` in the form of `Source.location`. A path need not exist."""
    if url := url_normalization.clean_url(text):
        return split_secret_query(url)[0]
    return sanitize_text(str(Path(text).expanduser().resolve()))


def strip_credentials(location: str) -> str:
    """Return `location`, which may be malformed, without its user information and credential parameters."""
    return re.sub(r"(?<=//)[^/]*@|^[^/]*:[^/]*@", "", split_secret_query(location)[0])


def resolve_upload(filename: str, content: bytes) -> Source:
    name = sanitize_text(Path(filename.replace("\\", "/")).name)[-_MAX_NAME_LENGTH:]
    source = Source(name=name)
    source.upload = Upload(filename=name, content=content)
    source.kind = source_files.detect_source_kind(source)
    max_bytes = limits.MAX_DOCUMENT_BYTES if source.kind == Source.Kind.FILE else limits.MAX_LIST_BYTES
    if len(content) > max_bytes:
        raise UserError(f"{name} is over {max_bytes // limits.MB} MB.")
    return _initialize_source(source)


def generate_unique_slug(name: str) -> str:
    stem = (
        slugify(name.replace(".", "-").replace("/", "-").replace(":", "-"))[:_MAX_SLUG_STEM_LENGTH]
        or "source"
    )
    slugs = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(slug for slug in slugs if not Source.objects.filter(slug=slug).exists())


def _resolve_url(location: str) -> Source:
    if not (url := url_normalization.clean_url(location)):
        scheme, _, rest = split_secret_query(location)[0].partition("://")
        raise UserError(f"“{scheme}://{rest.rpartition('@')[2]}” is not a valid http or https address.")
    url, secret_query = split_secret_query(url)
    # An upgrade can leave several sources whose URLs differed only in their credential parameters.
    candidates = list(Source.objects.exclude_removing().filter(location=url))
    source = min(candidates, key=lambda source: source.credentials.secret_query != secret_query, default=None)
    name = url.partition("://")[2].partition("?")[0].rstrip("/")[:_MAX_NAME_LENGTH]
    source = source or _initialize_source(Source(kind=Source.Kind.SITE, location=url, name=name))
    parts = urlsplit(location.strip())
    if parts.username or parts.password:
        source.update_credentials(
            username=unquote(parts.username or ""), password=unquote(parts.password or "")
        )
    if secret_query:
        source.update_credentials(secret_query=secret_query)
    return source


def _resolve_existing_path(location: str) -> Path:
    try:
        if not location.strip():
            raise UserError("Give a web address, a folder or a file.")
        path = Path(location).expanduser().resolve(strict=True)
        # Raises `UnicodeError` for a name with undecodable bytes.
        str(path).encode()
    except FileNotFoundError:
        hint = " A web address starts with https://." if "." in location.partition("/")[0].strip(".") else ""
        raise UserError(
            f"There is no file or folder {sanitize_text(strip_credentials(location))}.{hint}"
        ) from None
    except UnicodeError:
        raise UserError(f"The name of {sanitize_text(location)} is not valid text. Rename it.") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"Cannot read {sanitize_text(location)}: {getattr(error, 'strerror', error)}."
        ) from None
    if not path.is_dir() and not path.is_file():
        raise UserError(f"{location} is a pipe or a device. Save its content as a file first.")
    return path


def _find_moved_source(path: Path) -> Source | None:
    """Return the source that has moved to `path`, with its `location` updated, if there is one.

    Its old location must be gone, and most of its files must be under `path` with the same sizes.
    """
    directory = path if path.is_dir() else path.parent
    kind = Source.Kind.DIRECTORY if path.is_dir() else Source.Kind.FILE
    for source in Source.objects.exclude_removing().filter(kind=kind):
        if not source.location or Path(source.location).exists():
            continue
        entries = source.entries.filter(page__isnull=False).order_by("key")[:_MOVE_SAMPLE_SIZE]
        files = [(directory / unquote(entry.url.split("/", 3)[3]), entry.fingerprint) for entry in entries]
        match_count = sum(
            file.is_relative_to(path) and file.is_file() and fingerprint.startswith(f"{file.stat().st_size}:")
            for file, fingerprint in files
        )
        if 2 * match_count > len(files):
            source.location = str(path)
            return source
    return None


def _initialize_source(source: Source) -> Source:
    source.slug = generate_unique_slug(source.name)
    if source.kind == Source.Kind.RECORDS or (source.kind == Source.Kind.FILE and not source.location):
        source.refresh_hours = 0
    return source

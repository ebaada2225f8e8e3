"""The index on disk: one directory per generation, and a manifest that names the published one.

A published generation is immutable, so readers need no lock and a crash cannot corrupt it.
"""

import json
import os
import shutil
import uuid
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

from django.conf import settings

from geniusfilter.embeddings.sources import ModelLocation

# Increment it when the schema, the analysis or a file format changes. Every host then rebuilds its index.
FORMAT_VERSION = 15
# The generation that compaction writes without holding the write lock.
DRAFT_NAME = "draft"
_MANIFEST_FILE_NAME = "current.json"
# Smaller files are replaced too quickly for their modification times to identify their content.
_MIN_CACHED_CHECKSUM_BYTES = 100_000


class CorruptIndexError(Exception):
    pass


def get_index_directory() -> Path:
    return settings.DATA_DIR / "index"


def make_generation_name() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class ModelChoice:
    # The value of `SiteSettings.embedding_model`.
    setting: str
    # The model that the setting selects. Empty if it is off or there are no pages.
    name: str = ""
    # None if the model is not on this host.
    location: ModelLocation | None = None
    # Why the model is missing or cannot be loaded.
    error: str = ""

    @property
    def usable_location(self) -> ModelLocation | None:
        return None if self.error else self.location


@dataclass(frozen=True)
class Manifest:
    # `CollectionState.identity` and `CollectionState.revision` when the generation was written.
    identity: str
    revision: int
    # Every language that a page may be stemmed in, the collection's main language first.
    languages: list[str]
    model: ModelChoice
    # The number of page changes after which the index is rebuilt, with a new choice of languages and model.
    changes_left: int
    # False for a full build, which is identical on every host at the same revision.
    is_incremental: bool
    name: str = field(default_factory=make_generation_name)
    # CRC-32 by path, relative to `directory`.
    checksums: dict[str, int] = field(default_factory=dict)
    format: int = FORMAT_VERSION

    @property
    def directory(self) -> Path:
        return get_index_directory() / self.name

    @property
    def is_on_disk(self) -> bool:
        """False once another generation has been published."""
        return (self.directory / "meta.json").exists()


def read_manifest() -> Manifest | None:
    """Return the published manifest, or None if it is missing, corrupt or in another format."""
    try:
        values = json.loads((get_index_directory() / _MANIFEST_FILE_NAME).read_bytes())
        model = values.pop("model")
        model["location"] = model["location"] and ModelLocation(*model["location"])
        manifest = Manifest(**values, model=ModelChoice(**model))
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return manifest if manifest.format == FORMAT_VERSION else None


def _write_manifest(manifest: Manifest) -> None:
    temporary_path = get_index_directory() / f"{_MANIFEST_FILE_NAME}.new"
    temporary_path.write_text(json.dumps(asdict(manifest)))
    temporary_path.replace(get_index_directory() / _MANIFEST_FILE_NAME)


def verify_checksums(manifest: Manifest) -> None:
    """Raise `CorruptIndexError` if a file is missing or altered. Tantivy may panic on a corrupt file."""
    for name, expected in manifest.checksums.items():
        try:
            actual = _compute_checksum(manifest.directory / name)
        except OSError as error:
            raise CorruptIndexError(f"File {name} cannot be read: {error.strerror}.") from error
        if actual != expected:
            raise CorruptIndexError(f"File {name} has checksum {actual}, expected {expected}.")


def link_files(source: Manifest, target: Manifest) -> None:
    """Hard-link the files of `source` into `target`. This is safe because no file is modified in place."""
    for name in source.checksums:
        (target.directory / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source.directory / name, target.directory / name)
        except OSError:
            shutil.copyfile(source.directory / name, target.directory / name)


def publish_generation(manifest: Manifest) -> Manifest:
    """Make `manifest` current and delete the other generations. Readers that have one open keep working."""
    if manifest.name == DRAFT_NAME:
        directory = manifest.directory.rename(get_index_directory() / make_generation_name())
        manifest = replace(manifest, name=directory.name)
    paths = (path for path in manifest.directory.rglob("*") if path.is_file() and path.suffix != ".lock")
    checksums = {path.relative_to(manifest.directory).as_posix(): _compute_checksum(path) for path in paths}
    manifest = replace(manifest, checksums=checksums)
    _write_manifest(manifest)
    remove_unpublished()
    return manifest


def remove_unpublished() -> None:
    """Delete every generation but the published one and the draft."""
    published = read_manifest()
    for path in get_index_directory().glob("*"):
        if path.is_dir() and path.name not in (published and published.name, DRAFT_NAME):
            shutil.rmtree(path, ignore_errors=True)


def remove_draft() -> None:
    shutil.rmtree(get_index_directory() / DRAFT_NAME, ignore_errors=True)


@dataclass(frozen=True)
class _FileVersion:
    """Equal for the hard links to one file in different generations."""

    path: Path = field(compare=False)
    name: str
    inode: int
    size: int
    modified_ns: int


def _compute_checksum(path: Path) -> int:
    status = path.stat()
    if status.st_size <= _MIN_CACHED_CHECKSUM_BYTES:
        return _compute_crc32(path)
    return _compute_cached_crc32(
        _FileVersion(path, path.name, status.st_ino, status.st_size, status.st_mtime_ns)
    )


@lru_cache(maxsize=1000)
def _compute_cached_crc32(version: _FileVersion) -> int:
    return _compute_crc32(version.path)


def _compute_crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 20), b""):
            checksum = zlib.crc32(block, checksum)
    return checksum

"""List the files of a directory source, with the reason why each file that is not a page is skipped."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from geniusfilter.ingest.models import Source
from geniusfilter.ingest.parsers import file_names, media_types
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits, url_normalization


@dataclass(slots=True)
class ScannedFile:
    """A file, or a directory that is empty or was not entered."""

    # Relative to the source's root. That of a directory ends in a slash.
    name: str
    path: str = ""
    size: int = 0
    fingerprint: str = ""
    skip_error: SkipError | None = None
    # True below a directory that has an index.html.
    is_within_site: bool = False
    # True for a skipped file that gets a page with its name, unless a page uses it as an asset.
    is_indexed_by_name: bool = False

    @property
    def skip_reason(self) -> Reason | None:
        return self.skip_error.reason if self.skip_error else None

    @property
    def is_empty_directory(self) -> bool:
        return self.skip_reason == Reason.EMPTY

    @property
    def is_asset(self) -> bool:
        """True for an image or style sheet that is served if a page refers to it."""
        return (
            0 < self.size <= limits.MAX_ASSET_BYTES and self.suffix in media_types.ASSET_MEDIA_TYPE_BY_SUFFIX
        )

    @property
    def suffix(self) -> str:
        return media_types.get_suffix(self.name.replace("?", ""))


def scan_source(source: Source) -> dict[str, ScannedFile]:
    """Return every file of `source` by the URL that it is served at. Symbolic links never leave the root."""
    include, exclude = _parse_prefixes(source, source.include), _parse_prefixes(source, source.exclude)
    files = {}
    for file in _walk_root(Path(source.location).resolve()):
        if not file.skip_error:
            file.skip_error, file.is_indexed_by_name = _classify_file(file, include, exclude)
        files[url_normalization.build_file_url(source.slug, file.name)] = file
    return files


def compute_file_fingerprint(stat: os.stat_result) -> str:
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def _walk_root(root: Path) -> Iterator[ScannedFile]:
    """Yield the files below the resolved path `root`, or `root` itself if it is a file."""
    if root.is_file():
        stat = root.stat()
        yield ScannedFile(root.name, str(root), stat.st_size, compute_file_fingerprint(stat))
    else:
        yield from _walk_directory(root, str(root), "")


def _walk_directory(
    root: Path, directory: str, name_prefix: str, is_within_site: bool = False
) -> Iterator[ScannedFile]:
    try:
        with os.scandir(directory) as listing:
            children = {child.name: child for child in listing}
    except OSError as error:
        yield ScannedFile(name_prefix, skip_error=SkipError(Reason.UNREACHABLE, error.strerror or ""))
        return
    if not children:
        yield ScannedFile(name_prefix, skip_error=SkipError(Reason.EMPTY))
    is_within_site = is_within_site or "index.html" in children
    for name, child in sorted(children.items()):
        is_directory = child.is_dir(follow_symlinks=False)
        file = ScannedFile(name_prefix + name + "/" * is_directory, child.path, is_within_site=is_within_site)
        try:
            _check_name(name)
            if is_directory:
                _check_directory(file.name, parent_has_index="index.html" in children)
                yield from _walk_directory(root, child.path, file.name, is_within_site)
                continue
            _check_file_name(name)
            stat = _get_regular_file_stat(root, child)
            file.size, file.fingerprint = stat.st_size, compute_file_fingerprint(stat)
        except SkipError as error:
            file.skip_error = error
        yield file


def _check_name(name: str) -> None:
    if file_names.is_hidden(name):
        raise SkipError(Reason.HIDDEN_FILE)
    if not name.isascii() and name != name.encode(errors="replace").decode():
        raise SkipError(Reason.BAD_NAME, "rename it")


def _check_file_name(name: str) -> None:
    if file_names.is_residue(name):
        raise SkipError(Reason.HIDDEN_FILE)
    if file_names.is_secret(name):
        raise SkipError(Reason.SECRET_FILE, "rename it if it may be published")


def _check_directory(name: str, parent_has_index: bool) -> None:
    if name.count("/") > limits.MAX_DIRECTORY_DEPTH:
        raise SkipError(Reason.TOO_DEEP, f"over {limits.MAX_DIRECTORY_DEPTH} folders down")
    # Sphinx keeps a second copy of every page there.
    if parent_has_index and f"/{name}".endswith("/_sources/"):
        raise SkipError(Reason.PAGE_SOURCE)


def _get_regular_file_stat(root: Path, child: os.DirEntry[str]) -> os.stat_result:
    """Raise `SkipError` unless `child` is, or links to, a regular file that is visible below `root`."""
    if child.is_symlink():
        target = Path(os.path.realpath(child.path))
        if not target.is_relative_to(root):
            raise SkipError(Reason.OUTSIDE, "add its target as a source if you want it")
        if any(map(file_names.is_hidden, target.relative_to(root).parts)):
            raise SkipError(Reason.HIDDEN_FILE, "it links to one")
        _check_file_name(target.name)
    try:
        stat = child.stat()
    except OSError as error:
        raise SkipError(Reason.UNREACHABLE, error.strerror or "") from error
    if S_ISDIR(stat.st_mode):
        raise SkipError(Reason.ALIAS, "it links to a folder that is read under its own name")
    if not S_ISREG(stat.st_mode):
        raise SkipError(Reason.UNSUPPORTED, "not a regular file")
    return stat


def _parse_prefixes(source: Source, text: str) -> tuple[str, ...]:
    """Return the lines of `text` as path prefixes relative to the root of `source`."""
    lines = (line.strip().removeprefix(source.location).removeprefix("./") for line in text.splitlines())
    return tuple(line.lstrip("/") for line in lines if line)


def _classify_file(
    file: ScannedFile, include: tuple[str, ...], exclude: tuple[str, ...]
) -> tuple[SkipError | None, bool]:
    """Return the values of `skip_error` and `is_indexed_by_name` for a visible, regular `file`."""
    if file.name.startswith(exclude):
        return SkipError(Reason.EXCLUDED), False
    is_included = not include or file.name.startswith(include)
    # An asset is served wherever it is, if an included page uses it.
    if file_names.is_site_asset(file.suffix, file.is_within_site) or (file.is_asset and not is_included):
        return SkipError(Reason.UNSUPPORTED, "no page uses it" if file.is_asset else ""), False
    if not is_included:
        return SkipError(Reason.EXCLUDED), False
    if not (kind := media_types.KIND_BY_SUFFIX.get(file.suffix)):
        return SkipError(Reason.UNSUPPORTED), True
    if file.size > limits.MAX_DOCUMENT_BYTES:
        return SkipError(Reason.TOO_BIG, f"over {limits.MAX_DOCUMENT_BYTES // limits.MB} MB"), True
    return (SkipError(Reason.NEEDS_OCR), True) if kind == "image" else (None, False)

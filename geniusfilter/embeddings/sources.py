"""Resolve the `embedding_model` setting to a directory: a local one, or one in the Hugging Face cache."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from clustering.common.errors import UserError
from geniusfilter.utils.errors import describe_error
from geniusfilter.utils.progress import Progress

AUTO, OFF = "auto", "off"
ENGLISH_MODEL = "minishlab/potion-retrieval-32M"
MULTILINGUAL_MODEL = "minishlab/potion-multilingual-128M"
TOKENIZER_FILE_NAME, TABLE_FILE_NAME = "tokenizer.json", "model.safetensors"

_FILE_NAMES = (TOKENIZER_FILE_NAME, TABLE_FILE_NAME)
_PINNED_REVISIONS = {
    ENGLISH_MODEL: "6fc8051fab2a1e0ee76689cf08c853792ac285e7",
    MULTILINGUAL_MODEL: "73908c3438cf03b6a01bcb9611d62b23d0726f08",
}
_MODEL_NAME_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_MEGABYTE = 10**6


class ModelError(UserError):
    pass


class ModelLocation(NamedTuple):
    # A model's name on Hugging Face, or an absolute directory.
    name: str
    directory: str
    # Changes when a file of the model is replaced.
    version: str

    @property
    def is_intact(self) -> bool:
        return self.version == _compute_version(Path(self.directory))


def normalize_setting(text: str) -> str:
    """Return `text` as a keyword, a model's name or an absolute directory, or raise `ModelError`."""
    if text.lower() in (AUTO, OFF):
        return text.lower()
    directory = Path(text).expanduser()
    if directory.is_dir():
        return _locate_directory(text, directory.absolute()).directory
    if _MODEL_NAME_PATTERN.fullmatch(text):
        return text
    raise ModelError(f"Give {AUTO}, {OFF}, an existing directory or a model's name, such as {ENGLISH_MODEL}.")


def find_model(name: str) -> ModelLocation:
    """Return the location of the model `name` without using the network, or raise `ModelError`."""
    if Path(name).is_absolute():
        return _locate_directory(name, Path(name))
    # Imported lazily, because it loads an HTTP client.
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, TABLE_FILE_NAME, revision=_PINNED_REVISIONS.get(name))
    if not isinstance(path, str):
        raise ModelError(f"{name} has not been downloaded.")
    return _locate_directory(name, Path(path).parent)


def download_model(name: str, progress: Progress) -> ModelLocation:
    """Like `find_model`, but first download the files that the cache lacks."""
    if not Path(name).is_absolute():
        from huggingface_hub import hf_hub_download

        progress_bar_class = _make_progress_bar_class(progress)
        try:
            # The table comes last, because `find_model` takes it as proof of a complete download.
            for file_name in _FILE_NAMES:
                revision = _PINNED_REVISIONS.get(name)
                hf_hub_download(name, file_name, revision=revision, tqdm_class=progress_bar_class)
        # The client raises errors of its own, of its HTTP library and of its Rust extension.
        except Exception as error:
            cause = describe_error(error.__cause__ or error).partition("\n")[0]
            raise ModelError(f"{name} could not be downloaded from huggingface.co: {cause}") from error
    return find_model(name)


def _locate_directory(name: str, directory: Path) -> ModelLocation:
    if not (version := _compute_version(directory)):
        raise ModelError(f"{directory} must contain {' and '.join(_FILE_NAMES)}.")
    return ModelLocation(name, str(directory), version)


def _compute_version(directory: Path) -> str:
    """Return the sizes and modification times of the model's files, or "" if one is missing."""
    try:
        statuses = [(directory / name).stat() for name in _FILE_NAMES]
    except OSError:
        return ""
    return " ".join(f"{status.st_size}:{status.st_mtime_ns}" for status in statuses)


def _make_progress_bar_class(progress: Progress) -> Any:
    from tqdm import tqdm

    class ProgressBar(tqdm):
        """Reports to `progress`, and draws nothing itself."""

        def display(self, *_arguments: Any, **_options: Any) -> None:
            total = self.total and self.total // _MEGABYTE
            progress("Downloading the embedding model (MB)", int(self.n) // _MEGABYTE, total)

    return ProgressBar

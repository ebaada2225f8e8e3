"""Choose the embedding model of this host's index, download it, and remember why it is missing."""

import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from geniusfilter.embeddings import sources
from geniusfilter.embeddings.sources import ModelError
from geniusfilter.models import SiteSettings
from geniusfilter.search.index.generations import ModelChoice
from geniusfilter.utils.progress import Progress

# Without a network, an attempt can take as long as the connection's timeout.
DOWNLOAD_RETRY_SECONDS = 3600
# The English model is chosen if at least this fraction of the pages is in English.
MIN_ENGLISH_RATIO = 0.85
_ERROR_FILE_NAME = "download-error-{}.txt"


def choose_model() -> ModelChoice:
    """Return the model for a full build, with a location only if it is on this host."""
    # Imported lazily, because it loads the stemmers.
    from geniusfilter.search.index import sampling

    setting = name = SiteSettings.load().embedding_model
    if setting == sources.OFF or not (page_ids := sampling.list_live_ids()):
        return ModelChoice(setting)
    if setting == sources.AUTO:
        is_english = sampling.estimate_english_ratio(page_ids) >= MIN_ENGLISH_RATIO
        name = sources.ENGLISH_MODEL if is_english else sources.MULTILINGUAL_MODEL
    try:
        return ModelChoice(setting, name, sources.find_model(name))
    except ModelError as error:
        return ModelChoice(setting, name, error=str(error))


def is_outdated(choice: ModelChoice) -> bool:
    """Return True if the setting has changed since `choice`, or its model has arrived, changed or gone."""
    if choice.setting != SiteSettings.load().embedding_model:
        return True
    if choice.location:
        return not choice.location.is_intact
    with suppress(ModelError):
        return bool(choice.name and sources.find_model(choice.name))
    return False


def needs_download(choice: ModelChoice) -> bool:
    """Return True if the model of `choice` is missing, and no download of it has failed recently."""
    if not choice.name or choice.location or Path(choice.name).is_absolute():
        return False
    with suppress(OSError):
        return abs(time.time() - _get_error_path(choice).stat().st_mtime) > DOWNLOAD_RETRY_SECONDS
    return True


def try_download(choice: ModelChoice, progress: Progress) -> None:
    """Download the model of `choice`. A failure is recorded for `describe_missing_model`."""
    try:
        sources.download_model(choice.name, progress)
        _get_error_path(choice).unlink(missing_ok=True)
    except ModelError as error:
        # The disk may be full.
        with suppress(OSError):
            _get_error_path(choice).write_text(str(error), encoding="utf-8")


def clear_download_errors() -> None:
    """Let the next update try again at once to download a missing model."""
    for path in settings.DATA_DIR.glob(_ERROR_FILE_NAME.format("*")):
        path.unlink(missing_ok=True)


def describe_missing_model(choice: ModelChoice) -> str:
    """Return why the index of `choice` has no embeddings although it should, or "" if it has them."""
    with suppress(OSError):
        if choice.error and not choice.location:
            return _get_error_path(choice).read_text(encoding="utf-8")
    return choice.error


def _get_error_path(choice: ModelChoice) -> Path:
    return settings.DATA_DIR / _ERROR_FILE_NAME.format(choice.name.replace("/", "--")[-100:])

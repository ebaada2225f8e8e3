"""Finds Chromium, which is optional."""

import os
import shutil

from geniusfilter.utils import environment

_EXECUTABLE_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome-headless-shell",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_chromium() -> str | None:
    """Return the path of the executable that GENIUSFILTER_CHROMIUM names or, if that is unset, of any."""
    configured_name = environment.get_variable("CHROMIUM")
    names = [configured_name] if configured_name else _EXECUTABLE_NAMES
    return next(filter(None, map(shutil.which, names)), None) if os.name == "posix" else None


def describe_missing_chromium() -> str:
    if os.name != "posix":
        return "rendering in Chromium needs Linux or macOS"
    if configured_name := environment.get_variable("CHROMIUM"):
        return f"GENIUSFILTER_CHROMIUM names {configured_name}, which is not an executable"
    return "Chromium was not found; install it, or set GENIUSFILTER_CHROMIUM to its path"

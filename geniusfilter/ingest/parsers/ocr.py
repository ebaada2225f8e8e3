"""Optical character recognition by the Tesseract program, if it is installed."""

import io
import os
import shutil
import subprocess
from itertools import groupby
from statistics import fmean
from typing import TYPE_CHECKING

from geniusfilter.ingest.parsers import images
from geniusfilter.ingest.parsers.conversion import ConvertedDocument, render_lines
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits

if TYPE_CHECKING:
    from PIL.Image import Image

DOTS_PER_INCH = 300
# The longer side of an A3 sheet at that resolution.
MAX_SIDE_PIXELS = 5000
_PROGRAM = "tesseract"
# Tesseract's model for detecting the orientation of a page.
_ORIENTATION_MODEL = "osd"
# Each language adds to the time for a page.
_MAX_DEFAULT_LANGUAGES = 4
# On a scale of 0 to 100. In a photograph, Tesseract reports short words with low confidence.
_MIN_LINE_CONFIDENCE = 50
_MIN_IMAGE_WORD_COUNT = 2
_MIN_WORD_LENGTH = 3
_TSV_COLUMN_COUNT = 12


def is_installed() -> bool:
    return shutil.which(_PROGRAM) is not None


def list_languages() -> list[str]:
    """Return the codes of the installed language models."""
    _, *names = _run_tesseract("--list-langs").splitlines() or [""]
    return [name for name in names if name != _ORIENTATION_MODEL]


def choose_default_languages(installed_languages: list[str]) -> str:
    """Return a value for Tesseract's `-l`: all `installed_languages`, or English if there are many."""
    return "+".join(installed_languages) if len(installed_languages) <= _MAX_DEFAULT_LANGUAGES else "eng"


def recognize_text(image: "Image", languages: str) -> str:
    """Return the lines of text in `image`, with an empty line after each paragraph."""
    file = io.BytesIO()
    image.convert("L").save(file, "PPM")
    output = _run_tesseract("stdin", "stdout", "-l", languages, "--psm", "1", "tsv", stdin=file.getvalue())
    # The columns are level, page, block, paragraph, line, word, the box's four values, confidence and text.
    rows = [line.split("\t") for line in output.splitlines()[1:]]
    words = [row for row in rows if len(row) == _TSV_COLUMN_COUNT and row[-1].strip()]
    lines = []
    for _, paragraph in groupby(words, lambda row: row[:4]):
        for line in (list(line) for _, line in groupby(paragraph, lambda row: row[4])):
            if fmean(float(row[-2]) for row in line) >= _MIN_LINE_CONFIDENCE:
                lines.append(" ".join(row[-1] for row in line))
        lines.append("")
    return "\n".join(lines).strip()


def convert_image(data: bytes, languages: str) -> ConvertedDocument:
    """Convert an image file to the image and its text. A TIFF file may have several pages."""
    if not languages:
        raise SkipError(Reason.NEEDS_OCR)
    image, embedder = images.open_image(data), images.ImageEmbedder()
    paragraphs = []
    for index in range(limits.MAX_OCR_PAGES if image.format == "TIFF" else 1):
        try:
            image.seek(index)
            images.check_image_size(image)
            page = images.flatten_image(image)
        except EOFError:
            break
        except (OSError, ValueError, SyntaxError) as error:
            raise SkipError(Reason.BROKEN, "it is damaged or not an image") from error
        page.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
        paragraphs += recognize_text(page, languages).split("\n\n")
    words = [word for word in " ".join(paragraphs).split() if sum(map(str.isalnum, word)) >= _MIN_WORD_LENGTH]
    if len(words) < _MIN_IMAGE_WORD_COUNT:
        raise SkipError(Reason.NO_TEXT)
    return ConvertedDocument("image", embedder.render_image(data, "") + render_lines(paragraphs))


def _run_tesseract(*arguments: str, stdin: bytes = b"") -> str:
    try:
        result = subprocess.run(
            [_PROGRAM, *arguments],
            input=stdin,
            capture_output=True,
            timeout=limits.OCR_PAGE_TIMEOUT_SECONDS,
            # Tesseract's threads busy-wait, and would take every core from the site.
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
            check=True,
        )
    except subprocess.TimeoutExpired as error:
        raise SkipError(Reason.BROKEN, f"OCR of a page took over {error.timeout:.0f} seconds") from error
    except subprocess.CalledProcessError as error:
        message = error.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise SkipError(
            Reason.BROKEN, f"Tesseract exited with status {error.returncode}: {message}"
        ) from error
    return result.stdout.decode(errors="replace")

"""Reads the input files of `evaluate`: a labeled corpus, and measured dwell times."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustering.algorithms.types import Document, IntArray
from clustering.common.errors import UserError
from geniusfilter.evaluation.scores import encode_labels
from geniusfilter.evaluation.simulated_visitors import MeasuredDwellTimes
from geniusfilter.transfer.numbers import AmbiguousValueError, infer_decimal_mark, parse_number
from geniusfilter.utils import csv_io, files
from geniusfilter.utils.decoding import decode_text
from geniusfilter.utils.json_lines import iter_json_objects

MAX_FILE_MB = 1024
MAX_CLASSES = 200
DWELL_COLUMNS = {"dwell_seconds": (), "label": ()}


@dataclass(frozen=True)
class LabeledCorpus:
    """A corpus with ground truth. The algorithms receive only `documents`."""

    # Deduplicated by title and text.
    documents: list[Document]
    # The class names, sorted.
    class_names: list[str]
    # Per record of the file: its index into `names`, and its index into `documents`.
    classes: IntArray
    document_indexes: IntArray


def read_corpus(path: Path) -> LabeledCorpus:
    """Read JSON Lines records of {url, title, text, label} from `path`."""
    documents: list[Document] = []
    index_by_content: dict[tuple[str, str], int] = {}
    labels, document_indexes = [], []
    for line_number, record, has_invalid_bytes in iter_json_objects(files.read_input(path, MAX_FILE_MB)):
        location = f"{path}, line {line_number}"
        if has_invalid_bytes:
            raise UserError(f"{location} is not valid UTF-8, which JSON requires. Save it as UTF-8.")
        document, label = _parse_record(record, location)
        document_indexes.append(index_by_content.setdefault((document.title, document.text), len(documents)))
        if len(index_by_content) > len(documents):
            documents.append(document)
        labels.append(label)
    class_count = len(set(labels))
    if not 2 <= class_count <= MAX_CLASSES:
        raise UserError(
            f"{path} needs pages with 2 to {MAX_CLASSES} different labels, and has {class_count}."
        )
    return LabeledCorpus(documents, *encode_labels(labels), np.array(document_indexes, dtype=np.int64))


def read_dwell_times(path: Path) -> MeasuredDwellTimes:
    """Read a CSV file of rated dwell times: 1 is useless, 2 is ignored, and 3 and 4 are useful."""
    table = csv_io.read_table(decode_text(files.read_input(path, MAX_FILE_MB)), DWELL_COLUMNS, DWELL_COLUMNS)
    decimal_mark = infer_decimal_mark({row.cells["dwell_seconds"] for row in table}, table.separator == ",")
    seconds_by_rating: dict[float, list[float]] = {1: [], 2: [], 3: [], 4: []}
    for row in table:
        location = f"{path}, line {row.line}"
        try:
            seconds, rating = (parse_number(cell, decimal_mark) for cell in row.cells.values())
        except AmbiguousValueError as error:
            raise UserError(
                f"{location}: a number {error.description}. Write it with one decimal or none."
            ) from error
        except ValueError:
            seconds = rating = math.nan
        if row.has_extra_cells or rating not in seconds_by_rating or not 0 <= seconds < math.inf:
            raise UserError(f"{location}: dwell_seconds must be a number of seconds, and label 1, 2, 3 or 4.")
        seconds_by_rating[rating].append(seconds)
    useful, useless = seconds_by_rating[3] + seconds_by_rating[4], seconds_by_rating[1]
    if not useful or not useless:
        raise UserError(f"{path} needs rows with label 1, and rows with label 3 or 4.")
    return MeasuredDwellTimes(useful=np.array(useful), useless=np.array(useless))


def _parse_record(record: dict[str, object], location: str) -> tuple[Document, str]:
    """Return the document and the label of `record`. Error messages start with `location`."""
    label = record.get("label")
    if not isinstance(label, str | int) or not str(label).strip():
        raise UserError(f"{location} needs a “label”: the name or number of the page's true class.")
    fields = {"url": record.get("url"), "title": record.get("title") or "", "text": record.get("text")}
    for name, value in fields.items():
        if not isinstance(value, str):
            raise UserError(f"{location} needs “{name}” as a string.")
    return Document(str(fields["url"]), str(fields["title"]), str(fields["text"])), str(label).strip()

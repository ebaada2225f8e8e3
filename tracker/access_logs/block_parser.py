"""Parse blocks of a log into arrays that contain no IP address.

Worker processes import this module without setting up Django, so it must not import any model.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracker.access_logs import url_table
from tracker.access_logs.log_reader import LogBlock
from tracker.access_logs.parsers import LoggedRequest, LogLineParser, LogParseError
from tracker.access_logs.request_filter import FilterRules, get_request_filter, is_bot_agent
from tracker.access_logs.url_table import UrlTable

# The field names are stored, in `LogBatch.views`. `at` is in Unix seconds, `server` is the response time
# in seconds, and `size` is in bytes.
VIEW_DTYPE = np.dtype([("visitor", "i8"), ("page", "i4"), ("at", "f8"), ("server", "f4"), ("size", "f4")])
# The kinds of line.
REJECTED, BOT, IGNORED, PAGE_VIEW = range(4)
# A file of up to this many blocks is parsed in less time than worker processes take to start.
MAX_SERIAL_BLOCKS = 16

_MAX_MASKED_LINE_LENGTH = 160
_MAX_SERVER_SECONDS = 86_400
_MAX_SIZE_DIGITS = 12


class Rejection(NamedTuple):
    """A line that cannot be parsed. The field names are stored, as keys in `LogImport.samples`."""

    # The 1-based line number.
    line: int
    reason: str
    # The line with every letter and digit masked, because any part of it may identify the client.
    shape: str


class ParsedLines(NamedTuple):
    # These four have one entry for each line. The hashes are for deduplication.
    hashes: NDArray[np.int64]
    # For comparison with batches whose `hash_version` is 1.
    v1_hashes: NDArray[np.int64]
    timestamps: NDArray[np.float64]
    kinds: NDArray[np.uint8]
    # These have one entry for each line of their kind.
    views: UrlTable
    rejections: list[Rejection]


# Like the built-in `map`: lazy, and in order.
ParallelMap = Callable[[Callable[[LogBlock], ParsedLines], Iterable[LogBlock]], Iterator[ParsedLines]]


def merge_parsed_lines(parts: Sequence[ParsedLines]) -> ParsedLines:
    hashes, v1_hashes, timestamps, kinds, views, rejections = zip(*parts, strict=True)
    return ParsedLines(
        np.concatenate(hashes),
        np.concatenate(v1_hashes),
        np.concatenate(timestamps),
        np.concatenate(kinds),
        url_table.merge_tables(views, VIEW_DTYPE),
        list(chain.from_iterable(rejections)),
    )


def parse_blocks(
    blocks: Iterator[LogBlock], rules: FilterRules, parallel_map: ParallelMap | None = None
) -> Iterator[ParsedLines]:
    """Parse `blocks` in order, with `parallel_map` if it is given and there are over MAX_SERIAL_BLOCKS."""
    parse = partial(parse_block, rules=rules)
    first_blocks = list(islice(blocks, MAX_SERIAL_BLOCKS + 1)) if parallel_map else []
    if parallel_map and len(first_blocks) > MAX_SERIAL_BLOCKS:
        return parallel_map(parse, chain(first_blocks, blocks))
    return map(parse, chain(first_blocks, blocks))


def parse_block(block: LogBlock, rules: FilterRules) -> ParsedLines:
    parser, request_filter = LogLineParser(block.header, block.is_forwarded), get_request_filter(rules)
    timestamp = block.first_timestamp
    hashes, v1_hashes, timestamps, kinds, views, rejections = [], [], [], [], [], []
    url_indexes: dict[str, int] = {}
    for line_number, line in enumerate(block.text.split("\n"), block.first_line_number):
        try:
            request = parser.parse_line(line)
        except LogParseError as error:
            # It inherits the previous timestamp, which distinguishes it from the same text on another day.
            kind = REJECTED
            identity = v1_identity = line.strip()
            rejections.append(Rejection(line_number, str(error), _mask_line(line)))
        else:
            if request is None:
                continue
            timestamp, kind = request.timestamp, BOT if is_bot_agent(request.user_agent) else IGNORED
            # The identity is not the whole line, whose end may have been missing when it was first read.
            # It must not depend on `block.is_forwarded`, which can change as the file grows.
            client = f"{request.peer} {request.v1_client}" if request.peer else request.client
            identity = v1_identity = _format_identity(request, client, request.target)
            if request.v1_client or request.v1_target:
                v1_identity = _format_identity(
                    request, request.v1_client or request.client, request.v1_target or request.target
                )
            if kind != BOT and (url := request_filter.get_page_url(request)):
                kind = PAGE_VIEW
                visitor_key = request_filter.get_visitor_key(
                    request.client, request.user_agent, request.cookies
                )
                url_index = url_indexes.setdefault(url, len(url_indexes))
                views.append((visitor_key, url_index, timestamp, *_get_response_metrics(request)))
        line_hash = request_filter.compute_digest(f"{int(timestamp * 1000)} {identity}")
        hashes.append(line_hash)
        if v1_identity != identity:
            line_hash = request_filter.compute_digest(f"{int(timestamp * 1000)} {v1_identity}")
        v1_hashes.append(line_hash)
        timestamps.append(timestamp)
        kinds.append(kind)
    return ParsedLines(
        np.frombuffer(b"".join(hashes), "<i8"),
        np.frombuffer(b"".join(v1_hashes), "<i8"),
        np.array(timestamps),
        np.array(kinds, "u1"),
        UrlTable(np.array(views, VIEW_DTYPE), list(url_indexes)),
        rejections,
    )


def _format_identity(request: LoggedRequest, client: str, target: str) -> str:
    return f"{client} {request.host} {target} {request.status} {request.user_agent}"


def _get_response_metrics(request: LoggedRequest) -> tuple[float, float]:
    """Return the response time in seconds and the size in bytes. Each is 0 if missing or implausible."""
    server_seconds = request.server_seconds if 0 < request.server_seconds < _MAX_SERVER_SECONDS else 0
    return server_seconds, float(request.size[:_MAX_SIZE_DIGITS]) if request.size.isdecimal() else 0


def _mask_line(line: str) -> str:
    masked = re.sub(r"[^\x20-\x7e]|[a-zA-Z]", "a", line[:_MAX_MASKED_LINE_LENGTH].replace("\t", " "))
    return re.sub(r"\d", "9", masked)

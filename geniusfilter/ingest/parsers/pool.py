"""A pool of parser processes, which uses several cores and isolates a document that crashes or hangs."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Self

from clustering.common.batches import iter_batches
from geniusfilter.ingest.parsers.types import ParseResult, RawDocument
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.subprocess_rpc import ChildProcessExitedError, RpcProcess, iter_results

# The arguments of `RpcProcess`.
PROCESS_ARGUMENTS = ("geniusfilter.ingest.parsers.dispatch:serve_parse_requests",)
_PROCESS_COUNT = min(os.cpu_count() or 1, 4)
# A chunk is the list of documents in one request to a process.
_MAX_CHUNK_DOCUMENTS = 32
_MAX_CHUNK_BYTES = limits.MB // 2
_PREFETCH_CHUNKS = 32


class ParserPool:
    def __init__(self, timeout_seconds: int | None = None) -> None:
        """`timeout_seconds` applies to each chunk, and defaults to `PARSE_TIMEOUT_SECONDS`."""
        self._timeout_seconds = timeout_seconds or limits.PARSE_TIMEOUT_SECONDS
        self._executor = ThreadPoolExecutor(_PROCESS_COUNT)
        self._processes: list[RpcProcess] = []
        self._idle_processes: deque[RpcProcess] = deque()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        for process in self._processes:
            process.kill()
        self._executor.shutdown(cancel_futures=True)
        for process in self._processes:
            process.close()

    def start_processes(self) -> None:
        """Start all processes now. Otherwise each starts on demand."""
        self._idle_processes.extend(self._spawn_process() for _ in range(_PROCESS_COUNT))

    def parse_documents(self, documents: Iterable[RawDocument]) -> Iterator[ParseResult]:
        """Return the results of `documents` in order. Parsing starts at once, `_PREFETCH_CHUNKS` ahead."""
        chunks = iter_batches(
            documents, _MAX_CHUNK_DOCUMENTS, lambda document: document.size, _MAX_CHUNK_BYTES
        )
        futures = (self._executor.submit(self._parse_chunk, chunk) for chunk in chunks)
        return chain.from_iterable(iter_results(futures, _PREFETCH_CHUNKS))

    def _parse_chunk(self, chunk: list[RawDocument]) -> list[ParseResult]:
        """Parse `chunk`. After a crash or timeout, retry its documents one by one to isolate the cause."""
        try:
            return self._call_process(chunk)
        except SkipError as error:
            if len(chunk) == 1 or self._is_closed:
                return [ParseResult(skip_error=error)]
        return [self._parse_chunk([document])[0] for document in chunk]

    def _spawn_process(self) -> RpcProcess:
        self._processes.append(process := RpcProcess(*PROCESS_ARGUMENTS))
        return process

    def _call_process(self, chunk: list[RawDocument]) -> list[ParseResult]:
        """Parse `chunk` in an idle process. Raise `SkipError` if that crashes or times out."""
        try:
            process = self._idle_processes.pop()
        except IndexError:
            process = self._spawn_process()
        watchdog = threading.Timer(self._timeout_seconds, process.kill)
        watchdog.start()
        try:
            results = process.call(chunk)
        except ChildProcessExitedError as error:
            # The watchdog thread has ended only if it killed the process.
            watchdog.join(0.1)
            if watchdog.is_alive():
                raise SkipError(Reason.BROKEN, "it crashed its parser") from error
            detail = f"reading it took over {self._timeout_seconds} seconds"
            raise SkipError(Reason.BROKEN, detail) from error
        finally:
            watchdog.cancel()
        self._idle_processes.append(process)
        return results

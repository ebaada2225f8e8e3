"""Remote procedure calls to a child process: one pickled request and response at a time."""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

from geniusfilter.utils.processes import ChildProcess, receive_message

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHILD_ENVIRONMENT = {
    # Parallelism comes from the number of processes.
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc releases heap memory after each request and reallocates it for the next.
    "MALLOC_TOP_PAD_": str(16 << 20),
}
_PREFETCH_PER_PROCESS = 8
_STDOUT_FD, _STDERR_FD = 1, 2


class ChildProcessExitedError(ChildProcessError):
    pass


class RpcProcess(ChildProcess):
    """A child without Django whose `target` calls `serve_requests`.

    `kill` is thread-safe. Call `close` only when no thread is inside `call`.
    """

    def __init__(self, target: str, *arguments: object) -> None:
        # The child may parse hostile files, so it does not inherit the site's secrets.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GENIUSFILTER_")}
        super().__init__(target, *arguments, env=env | _CHILD_ENVIRONMENT, stdout=subprocess.PIPE)

    def call(self, request: object) -> Any:
        """Return the response to `request`. Raise the handler's exception, or `ChildProcessExitedError`."""
        assert self.stdout
        try:
            self.send_message(request)
            response = pickle.load(self.stdout)
        # ValueError: an earlier failure closed the pipes.
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise ChildProcessExitedError(
                f"A child process exited with status {self.returncode}, perhaps for lack of memory."
            ) from error
        if isinstance(response, Exception):
            raise response
        return response


def limit_memory(max_bytes: int) -> None:
    """In a child: limit its address space, and that of its own children, where the system allows it."""
    with suppress(ImportError, ValueError, OSError):
        # Windows has no `resource` module.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))


@contextmanager
def lower_memory_limit(max_bytes: int) -> Iterator[None]:
    """Within the block, lower the limit that `limit_memory` has set. A process without one is unaffected."""
    with ExitStack() as stack:
        with suppress(ImportError):
            import resource

            old_limits = resource.getrlimit(resource.RLIMIT_AS)
            if old_limits[0] != resource.RLIM_INFINITY and old_limits[0] > max_bytes:
                resource.setrlimit(resource.RLIMIT_AS, (max_bytes, old_limits[1]))
                stack.callback(resource.setrlimit, resource.RLIMIT_AS, old_limits)
        yield


def serve_requests(handler: Callable[[Any], object]) -> NoReturn:
    """In a child: respond to each request with the result or the exception of `handler(request)`."""
    gc.freeze()
    # Redirect stdout to stderr, so that a library that prints cannot corrupt the responses.
    response_pipe = os.fdopen(os.dup(_STDOUT_FD), "wb")
    os.dup2(_STDERR_FD, _STDOUT_FD)
    with suppress(BrokenPipeError), response_pipe:
        while True:
            request = receive_message()
            try:
                response = handler(request)
            except Exception as error:
                response = error
            pickle.dump(response, response_pipe)
            response_pipe.flush()
    sys.exit(1)


def map_in_processes(
    function: Callable[[Item], Result], items: Iterable[Item], process_count: int
) -> Iterator[Result]:
    """Like `map`, but in `process_count` children. `function` must be picklable and must not need Django."""
    idle_processes: SimpleQueue[RpcProcess] = SimpleQueue()

    def call_idle_process(item: Item) -> Result:
        process = idle_processes.get()
        try:
            return process.call(item)
        finally:
            idle_processes.put(process)

    with ExitStack() as stack:
        for _ in range(process_count):
            idle_processes.put(
                stack.enter_context(closing(RpcProcess(f"{__name__}:serve_requests", function)))
            )
        executor = ThreadPoolExecutor(process_count)
        stack.callback(executor.shutdown, cancel_futures=True)
        futures = (executor.submit(call_idle_process, item) for item in items)
        yield from iter_results(futures, _PREFETCH_PER_PROCESS * process_count)


def iter_results(futures: Iterable[Future[Result]], prefetch_count: int) -> Iterator[Result]:
    """Return the results of the lazy iterable `futures` in order.

    `prefetch_count` futures are taken before this returns, and one more for each result.
    """
    remaining = iter(futures)
    pending = deque(islice(remaining, prefetch_count))

    def iter_in_order() -> Iterator[Result]:
        while pending:
            pending.extend(islice(remaining, 1))
            yield pending.popleft().result()

    return iter_in_order()

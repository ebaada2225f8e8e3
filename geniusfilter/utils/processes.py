"""Start child processes. Each is a new interpreter that calls one function and exits with its parent.

This is built on `subprocess`: Celery workers may not use `multiprocessing`, and a process with threads
must not fork. The parent sends pickled messages through the child's stdin. The operating system closes
that pipe when the parent exits, even by SIGKILL, and the child exits at end of file.

Every child imports this module, so it must not import Django or other slow modules.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import IO, Any

from geniusfilter.utils.terminal import print_escaped_traceback

STOP_TIMEOUT_SECONDS = 10

_IMPORT_ROOT = str(Path(__file__).resolve().parents[2])
_CHILD_PROGRAM = f"from {__name__} import run_child; run_child()"
_LENGTH_PREFIX_BYTES = 8
_STDIN_FD = 0

# In a child: the messages from the parent that `receive_message` has not yet returned.
_pending_messages: SimpleQueue[bytes] = SimpleQueue()


class ChildProcess(subprocess.Popen[bytes]):
    """A process that calls `target`, given as "module:function", with the picklable `arguments`.

    `env` replaces the parent's environment. The child exits if this object's `stdin` is closed.
    """

    def __init__(
        self, target: str, *arguments: object, env: dict[str, str] | None = None, stdout: int | None = None
    ) -> None:
        env = dict(os.environ if env is None else env)
        # -P keeps the working directory, which may hold untrusted files, out of `sys.path`.
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [_IMPORT_ROOT, env.get("PYTHONPATH")]))
        command = [sys.executable, "-P", "-c", _CHILD_PROGRAM, target]
        super().__init__(command, stdin=subprocess.PIPE, stdout=stdout, env=env)
        # If the child has already exited, its exit status reports the failure.
        with suppress(OSError):
            self.send_message(arguments)

    def send_message(self, message: object) -> None:
        """Send `message` to the child's `receive_message`."""
        assert self.stdin
        payload = pickle.dumps(message)
        self.stdin.write(len(payload).to_bytes(_LENGTH_PREFIX_BYTES))
        self.stdin.write(payload)
        self.stdin.flush()

    def stop(self) -> None:
        """Send SIGTERM, wait up to `STOP_TIMEOUT_SECONDS`, then call `close`."""
        self.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.wait(STOP_TIMEOUT_SECONDS)
        self.close()

    def close(self) -> None:
        """Kill the child if it still runs, reap it, and close its pipes."""
        self.kill()
        self.wait()
        for pipe in filter(None, (self.stdin, self.stdout)):
            with suppress(OSError):
                pipe.close()


def start_django_process(target: str, *arguments: object) -> ChildProcess:
    """Start a child that sets up Django and calls `target`. The caller must `close` or `stop` it."""
    return ChildProcess("geniusfilter.utils.bootstrap:call_with_django", target, *arguments)


def run_django_process(target: str, *arguments: object) -> int:
    """Run `start_django_process` to completion and return the child's exit status."""
    process = start_django_process(target, *arguments)
    try:
        return process.wait()
    finally:
        process.stop()


def receive_message() -> Any:
    """In a child: block until the parent's next message arrives, and return it."""
    return pickle.loads(_pending_messages.get())


def run_child() -> None:
    """The entry point of every child. `sys.argv[1]` is the target, and the first message its arguments."""
    # Ctrl-C reaches the whole process group. The parent handles it and stops its children.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.excepthook = print_escaped_traceback
    # Move the pipe off stdin, so that no library can consume a message or block behind the reader thread.
    pipe = os.fdopen(os.dup(_STDIN_FD), "rb")
    with Path(os.devnull).open("rb") as null_device:
        os.dup2(null_device.fileno(), _STDIN_FD)
    threading.Thread(target=_read_messages, args=[pipe], daemon=True).start()
    resolve_name(sys.argv[1])(*receive_message())


def _read_messages(pipe: IO[bytes]) -> None:
    """Queue the messages from `pipe`. At end of file, exit the process even if its main thread is busy."""
    try:
        while prefix := pipe.read(_LENGTH_PREFIX_BYTES):
            length = int.from_bytes(prefix)
            if len(payload := pipe.read(length)) < length:
                break
            _pending_messages.put(payload)
    finally:
        os._exit(1)

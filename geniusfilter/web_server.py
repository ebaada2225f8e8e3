"""Configure Granian and its worker processes. The benchmarks serve their baseline views with it too.

A worker imports this module before Django is set up, so models are imported only in `load_application`.
"""

import gc
import multiprocessing
import os
import threading
from typing import Any

from django.conf import settings
from django.urls import get_resolver
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels
from threadpoolctl import threadpool_limits

THREADS_PER_WORKER = 4
# The GIL limits a worker to one core. Each further worker takes about 70 MB.
DEFAULT_WORKER_COUNT = min(2, os.cpu_count() or 1)
# A search allocates thousands of short-lived tuples. The default threshold is 700.
_GC_THRESHOLD = 20_000


def create_web_server(ip_address: str, port: int, worker_count: int) -> Any:
    """Return a server whose `serve` needs a `target_loader`. Workers are spawned and inherit no settings."""
    return Granian(
        "",
        address=ip_address,
        port=port,
        interface=Interfaces.WSGI,
        workers=worker_count,
        blocking_threads=THREADS_PER_WORKER,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.error,
    )


def load_application(allowed_host: str) -> Any:
    """Initialize a worker, add `allowed_host` to `ALLOWED_HOSTS`, and return the WSGI application."""
    threading.Thread(target=_wait_for_parent_exit, daemon=True).start()
    from geniusfilter.wsgi import application

    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, allowed_host]
    # Import every view now, not during the first request.
    get_resolver().check()
    # A search multiplies small matrices, so further BLAS threads would only busy-wait.
    threadpool_limits(1)
    # Exclude imported objects from garbage collection, which pauses requests.
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    from geniusfilter.search.ranking import statistics_cache

    statistics_cache.start_background_refresh()
    return application


def _wait_for_parent_exit() -> None:
    """Exit when the main process does, even by SIGKILL. Granian starts its workers with `multiprocessing`."""
    parent = multiprocessing.parent_process()
    assert parent, "load_application must be called in a Granian worker"
    parent.join()
    os._exit(1)

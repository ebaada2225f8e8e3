"""`serve` and the worker beside a crawl that never ends."""

import signal
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from typing_extensions import override

from benchmarks.measure import find_free_port
from tests.faults.servers import Redis
from tests.support.install import wait_until

QUEUE_SYNCS = """
from geniusfilter.ingest.sources.lifecycle import schedule_sync
for index in range({count}):
    schedule_sync(Source.objects.create(slug=f"s{{index}}", kind="site", location=f"{url}/{{index}}/"))
"""


@pytest.fixture
def slow_site():
    """A site whose start pages link to pages that never respond. `is_stalled` is set by such a request."""
    is_closed = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if "slow" in self.path:
                server.is_stalled.set()
                is_closed.wait()
                return
            self.send_response(200 if self.path.endswith("/") else 404)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            links = "".join(f'<a href="slow{index}">Chapter {index}</a>' for index in range(50))
            self.wfile.write(f"<title>Handbook</title><p>The staff handbook.</p>{links}".encode())

        @override
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.is_stalled = f"http://127.0.0.1:{server.server_port}", threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        is_closed.set()
        server.shutdown()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_signal_stops_all_processes(server, signal_number):
    descendants = psutil.Process(server.pid).children(recursive=True)
    assert len(descendants) > 2
    server.send_signal(signal_number)
    try:
        server.wait(30)
        wait_until(lambda: not any(map(is_running, descendants)), seconds=20)
    finally:
        for process in filter(is_running, descendants):
            process.kill()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_the_first_fill_leaves_no_process(install, slow_site, signal_number):
    server = install.start_process("serve", f"{slow_site.url}/", "--port", find_free_port())
    assert slow_site.is_stalled.wait(120), install.log.read_text()
    assert_signal_stops_all_processes(server, signal_number)
    assert "Traceback" not in install.log.read_text()


def test_sigkill_of_serve_leaves_no_web_worker_or_job(install, slow_site):
    install.start_site()
    install.run_command("shell", "-c", QUEUE_SYNCS.format(count=1, url=slow_site.url))
    assert slow_site.is_stalled.wait(120), install.log.read_text()
    assert_signal_stops_all_processes(install.server, signal.SIGKILL)


@pytest.mark.parametrize(("sync_count", "task"), [(1, "help_crawl"), (3, "read_source")])
def test_slow_crawls_leave_the_default_worker_a_slot(install, slow_site, sync_count, task):
    with Redis() as redis:
        install.set_variables(BROKER_URL=redis.url, SECRET_KEY="for tests only")
        install.run_command("config")
        install.run_command("shell", "-c", QUEUE_SYNCS.format(count=sync_count, url=slow_site.url))
        worker = install.start_process("worker")
        try:
            assert slow_site.is_stalled.wait(120), install.log.read_text()
            script = (
                "from geniusfilter.jobs.queue import enqueue_job; enqueue_job('count_visits');"
                f"print(Job.objects.filter(task='{task}').count())"
            )
            assert int(install.run_command("shell", "-v0", "-c", script)) >= 3
            wait_until(lambda: "(count_visits) done" in install.log.read_text(), seconds=25)
            assert "(read_source)" not in install.log.read_text()
        finally:
            for process in [worker, *psutil.Process(worker.pid).children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

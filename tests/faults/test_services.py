"""The services of docker-compose.yml, run natively on a Redis of their own."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.measure import find_free_port
from tests.faults.blocking_task import VISIBILITY_TIMEOUT_SECONDS
from tests.faults.servers import Redis
from tests.support.install import SERVICES, wait_until

ENQUEUE_SCRIPT = """
from geniusfilter.jobs.queue import enqueue_job
for file_name in {!r}:
    enqueue_job("wait_for", file_name=file_name)
"""


@pytest.fixture
def redis(install):
    with Redis() as redis:
        install.set_variables(BROKER_URL=redis.url, SECRET_KEY="for tests only")
        yield redis
        install.close()


def prepare_blocking_command(install):
    install.env |= {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "DJANGO_SETTINGS_MODULE": "geniusfilter.settings",
    }
    return [sys.executable, "-m", "tests.faults.blocking_task"]


def is_healthy(install, service, port=8000):
    kind, *arguments = SERVICES[service]["healthcheck"]["test"]
    command = ["sh", "-c", *arguments] if kind == "CMD-SHELL" else [sys.executable, *arguments[1:]]
    command = [argument.replace("8000", str(port)) for argument in command]
    return subprocess.run(command, cwd=install.directory, capture_output=True).returncode == 0


def test_a_message_redelivered_after_the_visibility_timeout_runs_its_job_once(install, redis):
    def read_lines(name):
        (install.directory / name).touch()
        return sorted((install.directory / name).read_text().split())

    install.run_command("config")
    install.run_command("shell", "-c", ENQUEUE_SCRIPT.format("ab"))
    try:
        # This worker runs the first job and prefetches the second message.
        first = install.start_process("worker", "--concurrency", 1, program=prepare_blocking_command(install))
        wait_until(lambda: read_lines("received") == ["1", "2"] and read_lines("started") == ["a"])
        time.sleep(VISIBILITY_TIMEOUT_SECONDS)
        second = install.start_process(
            "worker", "--concurrency", 1, program=prepare_blocking_command(install)
        )
        wait_until(lambda: read_lines("started") == ["a", "b"])
        (install.directory / "a").touch()
        # The first worker now reaches its own copy of the second message, while that job runs.
        wait_until(lambda: read_lines("finished") == ["1", "2"])
        # A worker that is told to stop finishes its job first.
        second.terminate()
        wait_until(lambda: "Warm shutdown" in install.log.read_text())
    finally:
        for file_name in "ab":
            (install.directory / file_name).touch()
    first.terminate()
    assert [worker.wait(60) for worker in (first, second)] == [0, 0]
    assert (read_lines("received"), read_lines("started")) == (["1", "2", "2"], ["a", "b"])
    assert install.log.read_text().count("(wait_for) done") == 2


def test_health_checks_follow_the_services_which_stop_cleanly(install, redis):
    port, names = find_free_port(), ["web", "worker", "beat"]

    def expire_liveness_files():
        for path in install.directory.glob("*.alive"):
            os.utime(path, (time.time() - 90,) * 2)

    def list_healthy_services():
        return [name for name in names if is_healthy(install, name, port)]

    assert list_healthy_services() == []
    processes = [install.start_service(name) for name in names[1:]]
    install.start_site(port=port)
    wait_until(lambda: list_healthy_services() == names)

    redis.send_kill_signal()
    time.sleep(1)
    expire_liveness_files()
    # Longer than a heartbeat or a tick.
    time.sleep(2.5)
    assert list_healthy_services() == ["web"]
    redis.start_process()
    wait_until(lambda: list_healthy_services() == names)

    for process in (install.server, *processes):
        process.terminate()
    assert [process.wait(30) for process in (install.server, *processes)] == [0, 0, 0]
    expire_liveness_files()
    assert list_healthy_services() == []


def test_serve_without_a_broker_requeues_its_running_job_when_it_stops(install):
    install.run_command("config")
    install.run_command("shell", "-c", ENQUEUE_SCRIPT.format("a"))
    server = install.start_process(
        "serve", "--port", find_free_port(), program=prepare_blocking_command(install)
    )
    wait_until((install.directory / "started").exists)
    server.terminate()
    assert server.wait(30) == 0
    script = "print(*Job.objects.values_list('state', 'attempts').get(task='wait_for'))"
    assert install.run_command("shell", "-v0", "-c", script) == "queued 0\n"

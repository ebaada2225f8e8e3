"""The process launcher, and RPC built on it."""

import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from geniusfilter.utils.subprocess_rpc import ChildProcessExitedError, RpcProcess, map_in_processes
from tests.support.install import wait_until

SERVE_REQUESTS = "geniusfilter.utils.subprocess_rpc:serve_requests"
PARENT_PROGRAM = f"""
from geniusfilter.utils.subprocess_rpc import RpcProcess
child = RpcProcess({SERVE_REQUESTS!r}, exec)
child.call("import os, time; os.write(2, b'%d\\\\n' % os.getpid()); time.sleep(600)")
"""


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_busy_child_exits_when_its_parent_is_killed():
    command, repository_root = [sys.executable, "-c", PARENT_PROGRAM], Path(__file__).parents[2]
    with subprocess.Popen(command, stderr=subprocess.PIPE, cwd=repository_root) as parent:
        child_pid = int(parent.stderr.readline())
        assert is_running(child_pid)
        parent.kill()
    wait_until(lambda: not is_running(child_pid), 20)


def test_an_rpc_child_has_no_secrets_and_does_not_import_django(monkeypatch):
    monkeypatch.setenv("GENIUSFILTER_SECRET_KEY", "for tests only")
    with closing(RpcProcess(SERVE_REQUESTS, eval)) as child:
        assert not [name for name in child.call("list(os.environ)") if name.startswith("GENIUSFILTER_")]
        assert "django" not in child.call("list(sys.modules)")


def test_output_and_exceptions_do_not_corrupt_later_responses():
    with closing(RpcProcess(SERVE_REQUESTS, eval)) as child:
        assert child.call("print('noise', flush=True)") is None
        with pytest.raises(ZeroDivisionError):
            child.call("1 / 0")
        assert child.call("sys.stdin.read()") == ""


def test_a_crashed_child_reports_its_exit_status_on_every_call():
    with closing(RpcProcess(SERVE_REQUESTS, os._exit)) as child:
        for _ in range(2):
            with pytest.raises(ChildProcessExitedError, match="status 9"):
                child.call(9)


def test_map_in_processes_preserves_order():
    assert list(map_in_processes(abs, range(0, -100, -1), 2)) == list(range(100))


def test_map_in_processes_stops_its_children_after_an_error():
    children_before = set(psutil.Process().children())
    with pytest.raises(ValueError, match="non-negative"):
        list(map_in_processes(time.sleep, [0, -1, 0, 0], 2))
    assert set(psutil.Process().children()) <= children_before

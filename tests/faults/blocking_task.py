"""Run a command with a short visibility timeout, and a task `wait_for` that blocks until a file exists.

python -m tests.faults.blocking_task COMMAND…

In the working directory, `received` and `finished` get a line for each message, and `started` for each run.
"""

import time
from pathlib import Path

import django
from celery import signals

from geniusfilter.cli import main
from geniusfilter.jobs.registry import register_task

VISIBILITY_TIMEOUT_SECONDS = 1


def append_line(file_name, line):
    with Path(file_name).open("a") as file:
        print(line, file=file)


def wait_for_file(progress, file_name):
    append_line("started", file_name)
    while not Path(file_name).exists():
        time.sleep(0.05)


def execute_job(job_id):
    """The entry point of the embedded scheduler's children, which do not inherit registered tasks."""
    from geniusfilter.jobs import runner

    register_task("wait_for", "Wait")(wait_for_file)
    runner.execute_job(job_id)


if __name__ == "__main__":
    django.setup()
    from geniusfilter.jobs import embedded
    from geniusfilter.jobs.celery import app

    register_task("wait_for", "Wait")(wait_for_file)
    embedded.JOB_ENTRY_POINT = "tests.faults.blocking_task:execute_job"
    app.conf.broker_transport_options = {"visibility_timeout": VISIBILITY_TIMEOUT_SECONDS}
    signals.task_received.connect(lambda request, **_: append_line("received", *request.args), weak=False)
    signals.task_postrun.connect(lambda args, **_: append_line("finished", *args), weak=False)
    main()

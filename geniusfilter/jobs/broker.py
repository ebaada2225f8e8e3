"""The Celery application, as a client of the broker. Celery is slow to load: import this module lazily."""

import logging
import ssl
from urllib.parse import urlsplit

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError

from clustering.common.errors import UserError

# Stored in broker messages.
RUN_JOB_TASK = "geniusfilter.run_job"

logger = logging.getLogger(__name__)

app = Celery("geniusfilter", broker=settings.BROKER_URL)
app.conf.update(
    task_default_queue="geniusfilter",
    task_ignore_result=True,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # Without timeouts, an unresponsive broker would block the request that enqueues a job.
    broker_transport_options={"socket_connect_timeout": 5, "socket_timeout": 10},
)
if urlsplit(settings.BROKER_URL).scheme == "rediss":
    # Kombu's default is CERT_NONE. Any `ssl_*` parameters in the URL replace these options.
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}


def send_job(job_id: int) -> None:
    """Ask a worker to run the job. If the broker is down, a later tick sends it again."""
    try:
        app.send_task(RUN_JOB_TASK, [job_id], retry=False, ignore_result=True)
    except OperationalError as error:
        logger.warning("The broker does not answer (%s). Job %s will be sent again.", error, job_id)


def check_broker() -> None:
    """Raise `UserError` if the broker URL is invalid, and Kombu's `OperationalError` if it is unreachable."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except (KeyError, ValueError) as error:
        raise UserError(
            f"GENIUSFILTER_BROKER_URL is not like redis://host:6379/0: {error.args[0]}"
        ) from error

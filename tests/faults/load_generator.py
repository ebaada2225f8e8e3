"""Simulated visitors that repeatedly search, open a result and report a dwell time."""

import re
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from urllib.parse import urljoin, urlsplit

import requests

from tests.support.browser import USER_AGENT
from tests.support.install import wait_until


def create_session(ca_file=None):
    session = requests.Session()
    session.trust_env, session.verify, session.headers["User-Agent"] = False, ca_file or True, USER_AGENT
    return session


class LoadGenerator:
    def __init__(self, site_url, ca_file=None, visitor_count=4):
        self.site_url, self.ca_file = site_url, ca_file
        # The number of acknowledged time reports, by visitor.
        self.acknowledged = Counter()
        self.failures = []
        self._positions = count(1)
        self._stop_event = threading.Event()
        self._threads = [threading.Thread(target=self._run_visitor) for _ in range(visitor_count)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop_event.set()
        for thread in self._threads:
            thread.join()

    def wait_for_reports(self):
        expected_count = self._count_reports() + 12
        wait_until(lambda: self._count_reports() >= expected_count)

    def find_lost_reports(self, install):
        """Return the acknowledged reports that `install` has not stored."""
        return self.acknowledged - Counter(visit["visitor"] for visit in install.export_rows("visits"))

    def _count_reports(self):
        return self.acknowledged.copy().total()

    def _run_visitor(self):
        session = create_session(self.ca_file)
        session.hooks["response"].append(self._check_response)
        while not self._stop_event.wait(0.1):
            with suppress(requests.RequestException):
                self._simulate_visit(session)

    def _check_response(self, response, **_):
        if not response.ok:
            self.failures.append((response.status_code, response.url))
        response.raise_for_status()

    def _simulate_visit(self, session):
        result = session.get(f"{self.site_url}/api/v1/search?q=telescope", timeout=60).json()["results"][0]
        # The same link would continue the last visit, so each gets a position of its own.
        open_url = urljoin(
            self.site_url, f"{urlsplit(result['open_url']).path}?q=telescope&p={next(self._positions)}"
        )
        html = session.get(open_url, timeout=60).text
        token = re.search(r'data-visit="([^"]+)"', html)[1]
        time.sleep(0.02)
        session.post(f"{self.site_url}/api/v1/visits/{token}/time", json={"ms": 10}, timeout=60)
        # A token with the visit ID 0 belongs to a visit that was not stored.
        if not token.startswith("0-"):
            self.acknowledged[session.cookies["gf_visitor"].partition("-")[0]] += 1

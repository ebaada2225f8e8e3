"""Chromium over the raw DevTools protocol. Playwright fakes focus, so its pages never lose it."""

import itertools
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import websocket

from tests.support.browser import CHROMIUM_FLAGS, USER_AGENT


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"`condition` was not met within {timeout_seconds} s"
        time.sleep(0.02)
    return result


@contextmanager
def run_process(command, **options):
    """Run `command` in its own process group, and kill the group on exit."""
    process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@contextmanager
def launch_browser(program, profile, env=None):
    """Start Chromium, headless unless `env` names a display."""
    flags = [*CHROMIUM_FLAGS, "--no-sandbox", "--password-store=basic", f"--user-agent={USER_AGENT}"]
    flags += ["--remote-debugging-port=0", f"--user-data-dir={profile}"]
    flags += ["--ozone-platform=x11"] if env else ["--headless"]
    with run_process([program, *flags, "about:blank"], env=env, stdout=subprocess.DEVNULL) as process:
        port_file = profile / "DevToolsActivePort"
        wait_until(lambda: port_file.exists() and len(port_file.read_text().split()) == 2, 60)
        port, path = port_file.read_text().split()
        socket = websocket.create_connection(
            f"ws://127.0.0.1:{port}{path}", timeout=60, suppress_origin=True, http_no_proxy=["*"]
        )
        yield Browser(process, socket)
        socket.close()


class ProtocolError(Exception):
    pass


class Browser:
    def __init__(self, process, socket):
        self.process, self.socket = process, socket
        self.ids = itertools.count(1)

    def send_command(self, method, session=None, **params):
        message = {"id": next(self.ids), "method": method, "params": params}
        self.socket.send(json.dumps(message | ({"sessionId": session} if session else {})))
        return message["id"]

    def call_method(self, method, session=None, **params):
        message_id = self.send_command(method, session, **params)
        while (response := json.loads(self.socket.recv())).get("id") != message_id:
            pass
        if "error" in response:
            raise ProtocolError(method, response["error"])
        return response["result"]

    def open_tab(self, url="about:blank", **options):
        return Tab(self, self.call_method("Target.createTarget", url=url, **options)["targetId"])

    def list_targets(self):
        return {
            target["targetId"]
            for target in self.call_method("Target.getTargets")["targetInfos"]
            if target["type"] == "page"
        }

    def send_signal(self, signal_number):
        os.killpg(self.process.pid, signal_number)


class Tab:
    def __init__(self, browser, target):
        self.browser, self.target = browser, target
        self.session = browser.call_method("Target.attachToTarget", targetId=target, flatten=True)[
            "sessionId"
        ]

    def call_method(self, method, **params):
        return self.browser.call_method(method, self.session, **params)

    def evaluate_script(self, script):
        """Return the value of `script`, or None while the page is between two documents."""
        try:
            return self.call_method("Runtime.evaluate", expression=script, returnByValue=True)["result"].get(
                "value"
            )
        except ProtocolError:
            return None

    def wait_for_script(self, script):
        return wait_until(lambda: self.evaluate_script(script))

    def set_active(self):
        self.browser.call_method("Target.activateTarget", targetId=self.target)

    def set_window(self, state):
        window = self.browser.call_method("Browser.getWindowForTarget", targetId=self.target)["windowId"]
        self.browser.call_method("Browser.setWindowBounds", windowId=window, bounds={"windowState": state})

    def send_click(self, selector, button="left"):
        box = self.evaluate_script(
            f"document.querySelector({json.dumps(selector)}).getClientRects()[0].toJSON()"
        )
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call_method("Input.dispatchMouseEvent", type=kind, button=button, clickCount=1, **point)

    def close(self):
        self.browser.call_method("Target.closeTarget", targetId=self.target)
        wait_until(lambda: self.target not in self.browser.list_targets())

"""A headless Chromium process, controlled by the DevTools protocol over a pipe."""

import asyncio
import itertools
import json
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from geniusfilter.ingest.crawl.client import USER_AGENT
from geniusfilter.utils import limits

Message = dict[str, Any]

# Chromium reads commands from descriptor 3 and replies on 4. It exits when they close, so it cannot outlive
# the crawler. The data limit is inherited by each of its processes.
_LAUNCH_SCRIPT = 'ulimit -d "$0"; exec "$@" 3<&0 4>&1 </dev/null >/dev/null'
# A connection that bypasses request interception, such as a WebSocket, must go through a proxy whose name
# does not resolve. WebRTC may not use UDP without that proxy.
_NETWORK_ISOLATION_FLAGS = (
    "--proxy-server=http://blocked.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_DISABLED_FEATURES = (
    # These send multicast packets.
    *("MediaRouter", "WebRtcHideLocalIpsWithMdns"),
    # These start processes that no page uses.
    *("InitialWebUI", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
    *("WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIOmniboxPopup"),
)
_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--block-new-web-contents",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
    "--disable-gpu",
    "--no-first-run",
    "--no-startup-window",
    "--password-store=basic",
    "--use-mock-keychain",
    "--window-size=1280,2000",
    f"--user-agent={USER_AGENT}",
)
# JSON escapes a character in up to six bytes.
_MAX_MESSAGE_BYTES = 6 * limits.MAX_RENDERED_LENGTH + limits.MB
_MAX_ERROR_LENGTH = 200
_LAUNCH_TIMEOUT_SECONDS = 60


class BrowserError(Exception):
    """A command failed, or the browser has exited."""


class Browser:
    def __init__(
        self, process: asyncio.subprocess.Process, profile_directory: TemporaryDirectory[str]
    ) -> None:
        # Called with the method and the parameters of each event.
        self.on_event: Callable[[str, Message], None] = lambda *_: None
        self._process, self._profile_directory = process, profile_directory
        self._command_ids = itertools.count(1)
        self._pending_replies: dict[int, asyncio.Future[Message]] = {}
        self._failure_cause = ""
        self._reader_task = asyncio.create_task(self._read_messages())

    @classmethod
    async def launch(cls, executable: str) -> Self:
        """Start `executable` with a temporary profile, and pause every request that it makes."""
        profile_directory = TemporaryDirectory(prefix="geniusfilter-chromium-", ignore_cleanup_errors=True)
        # Chromium refuses to run as root with its sandbox.
        sandbox_flags = ["--no-sandbox"] if os.geteuid() == 0 else []
        log_path = Path(profile_directory.name, "stderr.log")
        with log_path.open("wb") as log_file:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _LAUNCH_SCRIPT, str(limits.MAX_RENDER_MEMORY_BYTES // 1024), executable),
                *(*_FLAGS, *_NETWORK_ISOLATION_FLAGS, *sandbox_flags),
                f"--user-data-dir={profile_directory.name}",
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log_file,
                # The environment of the crawler holds secrets.
                env={"PATH": os.environ.get("PATH", os.defpath), "HOME": profile_directory.name},
                start_new_session=True,
                limit=_MAX_MESSAGE_BYTES,
            )
        browser = cls(process, profile_directory)
        try:
            await asyncio.wait_for(browser.send_command("Fetch.enable"), _LAUNCH_TIMEOUT_SECONDS)
        except (BrowserError, TimeoutError):
            cause = _find_error_line(log_path.read_text(errors="replace"))
            await browser.close()
            raise BrowserError(cause) from None
        except asyncio.CancelledError:
            await browser.close()
            raise
        return browser

    async def send_command(self, method: str, session_id: str = "", /, **parameters: Any) -> Message:
        """Return the result of `method`, for the tab with `session_id` or else for the browser."""
        assert self._process.stdin
        if self._failure_cause:
            raise BrowserError(self._failure_cause)
        command_id = next(self._command_ids)
        command = {"id": command_id, "method": method, "params": parameters}
        self._pending_replies[command_id] = reply = asyncio.get_running_loop().create_future()
        try:
            self._process.stdin.write(
                json.dumps(command | ({"sessionId": session_id} if session_id else {})).encode() + b"\0"
            )
            message = await reply
        finally:
            del self._pending_replies[command_id]
        if "error" in message:
            raise BrowserError(message["error"]["message"])
        return message["result"]

    def fail_commands(self, cause: str) -> None:
        """Make the pending and all later commands raise `BrowserError`. A crashed tab never replies."""
        self._failure_cause = self._failure_cause or cause
        for command_id in self._pending_replies:
            self._resolve_reply(command_id, {"error": {"message": cause}})

    async def close(self) -> None:
        """Kill all of the browser's processes and delete its profile."""
        assert self._process.stdin
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.stdin.close()
        await self._reader_task
        await self._process.communicate()
        self._profile_directory.cleanup()

    async def _read_messages(self) -> None:
        assert self._process.stdout
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            while True:
                message = json.loads(
                    (await self._process.stdout.readuntil(b"\0"))[:-1].decode(errors="replace")
                )
                if "id" in message:
                    self._resolve_reply(message["id"], message)
                else:
                    self.on_event(message["method"], message.get("params", {}))
        self.fail_commands("it has exited")

    def _resolve_reply(self, command_id: int, message: Message) -> None:
        if (reply := self._pending_replies.get(command_id)) and not reply.done():
            reply.set_result(message)


def _find_error_line(log: str) -> str:
    """Return the line of `log` that most likely says why Chromium did not start."""
    lines = log.strip().splitlines() or ["it gave no reason"]
    line = next((line for line in lines if "FATAL" in line or "sandbox" in line), lines[-1])
    return line.rpartition("] ")[2][:_MAX_ERROR_LENGTH]

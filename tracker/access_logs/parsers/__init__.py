"""Parse one line of an access log, detecting its format."""

from collections.abc import Mapping

from tracker.access_logs.parsers import json_lines, load_balancers, ncsa, w3c
from tracker.access_logs.parsers.request import LoggedRequest, LogParseError

__all__ = ["MAX_LINE_LENGTH", "SUPPORTED_FORMATS", "LogLineParser", "LogParseError", "LoggedRequest"]

SUPPORTED_FORMATS = (
    "Common, Combined and virtual-host logs, W3C (IIS, CloudFront), AWS load balancers, HAProxy, "
    "the JSON of nginx, Caddy, Traefik and CloudFront, and Docker's JSON around any of these"
)
MAX_LINE_LENGTH = 65_536
# Docker splits a longer line into several entries, of which only the last ends in a newline.
_DOCKER_ENTRY_BYTES = 16_384


class LogLineParser:
    """Parses the lines of one file in order. A W3C header determines the fields of the lines after it."""

    def __init__(self, header: str = "", is_forwarded: Mapping[int, bool] | None = None) -> None:
        """`is_forwarded` is the result of `forwarded.classify_ip_fields` for the file."""
        self.w3c_parser = w3c.make_parser(header)
        self._is_forwarded = is_forwarded or {}
        self._docker_line_start = ""

    def parse_line(self, line: str) -> LoggedRequest | None:
        """Return None for a blank line, a header or a partial line. Raise `LogParseError` if invalid."""
        if len(line) > MAX_LINE_LENGTH:
            raise LogParseError(f"longer than {MAX_LINE_LENGTH:,} characters")
        # Concatenated files contain byte-order marks, and a log that was truncated while open has NULs.
        line = line.strip(" \t\r\0\ufeff")
        if not line:
            return None
        if line[0] == "#":
            self.w3c_parser = w3c.make_parser(line) or self.w3c_parser
            return None
        if line[0] == "{":
            entry = json_lines.decode_entry(line)
            if isinstance(entry.get("log"), str) and "stream" in entry:
                return self._parse_docker_output(entry["log"])
            return json_lines.parse_entry(entry)
        if self.w3c_parser:
            return self.w3c_parser.parse_line(line)
        try:
            return ncsa.parse_line(line, self._is_forwarded)
        except LogParseError:
            if request := load_balancers.parse_line(line, self._is_forwarded):
                return request
            raise

    def _parse_docker_output(self, output: str) -> LoggedRequest | None:
        """Parse `output`, the `log` value of an entry of Docker's json-file driver."""
        line, self._docker_line_start = self._docker_line_start + output, ""
        is_partial = not output.endswith("\n") and len(output.encode(errors="replace")) >= _DOCKER_ENTRY_BYTES
        if is_partial and len(line) <= MAX_LINE_LENGTH:
            self._docker_line_start = line
            return None
        return self.parse_line(line.rstrip("\n"))

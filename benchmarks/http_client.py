"""A minimal HTTP client with one persistent connection."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
# The server records a visitor's searches only up to a daily limit.
SEARCHES_PER_VISITOR = 200


class HttpClient:
    def __init__(self, base_url: str) -> None:
        self.connection = HTTPConnection(urlsplit(base_url).netloc)
        self.headers = {"User-Agent": USER_AGENT, "Content-Type": "application/json"}
        self.cookie = ""
        self.search_count = 0

    def send_request(self, path: str, body: object = None, method: str = "POST") -> bytes:
        """Send `body` with `method`, as JSON unless it is bytes, or a GET if it is None. Return the body."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        self.connection.request("GET" if data is None else method, path, data, self.headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{path} returned status {response.status}: {content[:200]!r}")
        self.cookie = response.headers.get("Set-Cookie", "").partition(";")[0] or self.cookie
        return content

    def search_as_visitor(self, path: str) -> bytes:
        """GET `path` with a visitor cookie, which is replaced every `SEARCHES_PER_VISITOR` searches."""
        if self.search_count % SEARCHES_PER_VISITOR == 0:
            self.headers.pop("Cookie", None)
        self.search_count += 1
        content = self.send_request(path)
        self.headers["Cookie"] = self.cookie
        return content

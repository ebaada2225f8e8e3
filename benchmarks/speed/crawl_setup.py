"""A loopback web server that serves a directory from memory, and Scrapy spiders that crawl it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import CommandResult, find_free_port, measure_command, run_in_background, wait_for_url

_SERVER_PROGRAM = """
import sys
from pathlib import Path
from aiohttp import web

root = Path(sys.argv[1])
pages = {f"/{path.relative_to(root)}": path.read_bytes() for path in root.rglob("*.html")}

async def serve_page(request):
    body = pages.get(request.path + "index.html" * request.path.endswith("/"))
    return web.Response(body=body, status=200 if body else 404, content_type="text/html")

app = web.Application()
app.router.add_get("/{path:.*}", serve_page)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]), print=None, access_log=None)
"""
# The spider of Scrapy's documentation.
STOCK_SPIDER = """
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

class SiteSpider(CrawlSpider):
    rules = [Rule(LinkExtractor(allow="^" + re.escape(START_URL)), callback="record_page", follow=True)]

    def record_page(self, response):
        fetched_urls.add(response.url)
"""
# This one extracts and deduplicates links itself, which is several times as fast.
TUNED_SPIDER = """
class SiteSpider(scrapy.Spider):
    seen_urls = set()

    def parse(self, response):
        fetched_urls.add(response.url)
        for link in {link.partition("#")[0] for link in response.xpath("//a/@href").getall()}:
            if ":" not in link and (url := response.urljoin(link)) not in self.seen_urls:
                self.seen_urls.add(url)
                if url.startswith(START_URL):
                    yield scrapy.Request(url)
"""
_SCRAPY_PROGRAM = """
import re, sys, scrapy
from scrapy.crawler import CrawlerProcess

START_URL, fetched_urls = sys.argv[1], set()
exec(sys.argv[2])
process = CrawlerProcess({"LOG_ENABLED": False, "TELNETCONSOLE_ENABLED": False, "COOKIES_ENABLED": False})
process.crawl(SiteSpider, name="site", start_urls=[START_URL])
process.start()
print(len(fetched_urls))
"""


@contextmanager
def serve_directory(directory: Path) -> Iterator[str]:
    """Serve the HTML files in `directory` without delay, and yield the root URL."""
    port = find_free_port()
    url = f"http://127.0.0.1:{port}/"
    with run_in_background([sys.executable, "-c", _SERVER_PROGRAM, directory, str(port)]) as server:
        wait_for_url(url, server)
        yield url


def run_scrapy(python: str, start_url: str, spider_source: str) -> CommandResult:
    """Crawl from `start_url` without indexing. The result's `stdout` is the page count."""
    return measure_command([python, "-Wignore", "-c", _SCRAPY_PROGRAM, start_url, spider_source])

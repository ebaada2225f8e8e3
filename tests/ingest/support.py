"""A loopback website, builders for test documents, and queries for assertions."""

import io
import json
import threading
import time
import zipfile
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from typing_extensions import override

from clustering.models import Page
from geniusfilter.ingest.models import SourceEntry
from geniusfilter.search.service import search_pages

HTML_HEADERS = {"Content-Type": "text/html; charset=utf-8"}


@dataclass
class Request:
    path: str
    headers: dict
    received_at: float
    body: bytes


class Website:
    """`routes` maps a path to HTML, to `(status, headers, body)`, or to a function of the request."""

    def __init__(self, tls=None):
        self.routes, self.requests = {}, []
        self.fallback = (404, HTML_HEADERS, "Not here")
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _make_handler_class(self))
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def get_paths(self):
        return [request.path for request in self.requests]

    def handle_request(self, request):
        self.requests.append(request)
        route = self.routes.get(request.path, self.fallback)
        route = route(request) if callable(route) else route
        status, headers, body = route if isinstance(route, tuple) else (200, HTML_HEADERS, route)
        return status, headers, body.encode() if isinstance(body, str) else body


def _make_handler_class(site):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        @override
        def do_GET(self):
            request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = site.handle_request(
                Request(self.path, dict(self.headers), time.monotonic(), request_body)
            )
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_OPTIONS = do_CONNECT = do_GET

        @override
        def log_message(self, *_):
            pass

    return Handler


def make_html_page(title, *links, text=None, head=""):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    body = f"<main><h1>{title}</h1><p>{text or f'All about {title}.'}</p></main><nav>{anchors}</nav>"
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>"


def make_redirect(location, status=302):
    return status, {"Location": location}, ""


def make_xml_response(body):
    return 200, {"Content-Type": "application/xml"}, body


def make_sitemap(*urls, index=False):
    root_tag, item_tag = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    items = "".join(f"<{item_tag}><loc>{url}</loc></{item_tag}>" for url in urls)
    return f'<?xml version="1.0"?><{root_tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{root_tag}>'


def make_bookmarks(*urls):
    items = "\n".join(f'<DT><A HREF="{url}" ADD_DATE="1700000000">A page</A>' for url in urls)
    return f"<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p>\n{items}\n</DL><p>"


def make_json_lines(*records):
    return "".join(
        json.dumps(dict(zip(("url", "title", "text"), record, strict=True))) + "\n" for record in records
    )


def make_pdf(*lines):
    stream = "BT /F1 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def make_docx(heading, paragraph, padding=0):
    document = (
        '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>'
        f'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>{heading}</w:t></w:r></w:p>'
        f"<w:p><w:r><w:t>{paragraph}</w:t></w:r></w:p>{' ' * padding}</w:body></w:document>"
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", document)
    return file.getvalue()


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(directory)


def get_live_titles():
    return sorted(Page.objects.filter_live().values_list("title", flat=True))


def search_titles(query):
    return sorted(result.title for result in search_pages(query, correct=False).results)


def get_reason(url_suffix):
    return SourceEntry.objects.get(url__endswith=url_suffix).reason


def get_counts(report):
    return report.added, report.updated, report.unchanged, report.skipped

"""JavaScript sites: detection of app shells, rendering, and the limits on the browser. All on loopback."""

import select
import socket
from io import StringIO

import pytest
from django.core.management import call_command

from clustering.models import Page
from geniusfilter.ingest.crawl import ssrf
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.parsers.html import parse_html
from geniusfilter.ingest.parsers.types import ShellLevel
from geniusfilter.operations import doctor
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.utils import limits
from tests.ingest.support import (
    get_live_titles,
    get_reason,
    make_html_page,
    make_redirect,
    make_sitemap,
    make_xml_response,
    search_titles,
)

SCRIPT = '<script src="/app.js"></script>'


def make_shell(script, title="App"):
    return f'<title>{title}</title><div id="app">Loading...</div><script type="module">{script}</script>'


def make_script_response(script):
    return 200, {"Content-Type": "text/javascript"}, script


@pytest.fixture
def installed_chromium(chromium, monkeypatch):
    monkeypatch.setenv("GENIUSFILTER_CHROMIUM", chromium)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f'<div id="app">Loading...</div>{SCRIPT}', ShellLevel.EMPTY),
        (
            f'<noscript>Turn it on.</noscript><div id="root"><img src="spinner.gif"></div>{SCRIPT}',
            ShellLevel.EMPTY,
        ),
        (f"<h1>Staff list</h1><p>Daten werden geladen…</p>{SCRIPT}", ShellLevel.EMPTY),
        (f"<p>You need to enable JavaScript to run this app.</p>{SCRIPT}", ShellLevel.EMPTY),
        (SCRIPT, ShellLevel.EMPTY),
        (f"<h1>Staff list</h1><app-root></app-root>{SCRIPT}", ShellLevel.PARTIAL),
        (f"<p>{'Ask at the desk. ' * 5}</p><p>Loading…</p>{SCRIPT}", ShellLevel.PARTIAL),
        (f"<p>{'Ask at the desk. ' * 50}</p><p>Loading…</p>{SCRIPT}", ShellLevel.NONE),
        (f"<h1>Loading dock</h1><p>Closed today.</p>{SCRIPT}", ShellLevel.NONE),
        (f'<div id="app"><h1>Hours</h1><p>Daily from nine.</p></div>{SCRIPT}', ShellLevel.NONE),
        (f'<img src="photo.jpg">{SCRIPT}', ShellLevel.NONE),
        ('<div id="app">Loading...</div><script type="application/ld+json">{}</script>', ShellLevel.NONE),
    ],
)
def test_shell_detection(body, expected):
    assert parse_html(f"<title>Title</title><body>{body}", "http://example.test/").shell_level == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("executable", "expected"),
    [("/no/chromium", "/no/chromium, which is not an executable"), ("false", "Chromium did not start")],
)
def test_without_chromium_the_report_and_doctor_say_why(site, monkeypatch, executable, expected):
    monkeypatch.setenv("GENIUSFILTER_CHROMIUM", executable)
    site.routes = {"/": make_html_page("Home", "/app"), "/app": make_shell("")}
    report = add_sources([site.url])
    assert (get_live_titles(), report.skip_counts) == (["Home"], {"not_rendered": 1})
    assert expected in report.notes[0] and Source.objects.get().status == Source.Status.WARNING
    assert any(expected in finding.text for finding in doctor.run_checks())

    stderr = StringIO()
    call_command("add", site.url, "--render", "never", stdout=StringIO(), stderr=stderr)
    assert "rendering is turned off" in stderr.getvalue() and Source.objects.get().status == Source.Status.OK


def test_an_app_is_rendered_and_its_links_are_followed(site, installed_chromium):
    script = """
        alert("Welcome");
        const reply = await fetch("/api", {method: "POST", body: location.pathname});
        const text = await reply.text();
        app.textContent = "Loading…";
        setTimeout(() => {
          document.title = text.split(" ")[0];
          app.attachShadow({mode: "open"}).innerHTML = `<p>${text}</p><a href="/old">more</a>`;
          app.textContent = "";
        }, 600);"""
    texts = {b"/": "Home of the café", b"/otters": "Otters eat fish"}
    shell = '<div id="app">Loading...</div><script type="module" src="/app.js"></script>'
    site.routes = {"/": (200, {"Content-Type": "text/html", "ETag": '"1"'}, shell), "/otters": shell}
    site.routes |= {"/app.js": make_script_response(script), "/api": lambda request: texts[request.body]}
    site.routes["/old"] = '<script>location.replace("/otters")</script>'
    add_sources([site.url])
    assert (search_titles("café"), search_titles("fish"), get_reason("/old")) == (
        ["Home"],
        ["Otters"],
        "forwards",
    )
    assert site.get_paths().count("/app.js") == site.get_paths().count("/") == 1
    # The next sync must render the page again, although its markup is unchanged.
    assert not SourceEntry.objects.exclude(etag="", fingerprint="").exists()


def test_always_renders_a_page_that_has_text(site, installed_chromium):
    script = "<script>onload = () => document.querySelector('p').append(' Herons too.')</script>"
    site.routes["/"] = make_html_page("Home", head=script)
    add_sources([site.url])
    assert search_titles("herons") == []
    add_sources([site.url], render="always")
    assert search_titles("herons") == ["Home"]


def test_the_browser_reaches_no_untrusted_private_server(site, dns_records, installed_chromium):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp_socket,
        socket.socket(type=socket.SOCK_DGRAM) as udp_socket,
    ):
        port = tcp_socket.getsockname()[1]
        udp_socket.bind(("127.0.0.1", port))
        dns_records.update({"inner.test": "127.0.0.1", "localhost": "127.0.0.1"})
        requests = f"""
            for (const host of ["127.0.0.1:{port}", "localhost:{port}", "inner.test:{port}"]) {{
              fetch(`http://${{host}}/`, {{mode: "no-cors"}}).catch(() => {{}});
              new WebSocket(`ws://${{host}}/`);
              new EventSource(`http://${{host}}/`);
              try {{ new WebTransport(`https://${{host}}/`) }} catch {{}}
            }}"""
        script = f"""{requests}
            const url = "http://127.0.0.1:{port}/";
            navigator.sendBeacon(url);
            open(url);
            document.body.insertAdjacentHTML("beforeend", `<img src="${{url}}">
              <iframe src="${{url}}"></iframe>
              <link rel="preconnect" href="${{url}}"><link rel="prefetch" href="${{url}}">`);
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:127.0.0.1:{port}"}},
              {{urls: "turn:127.0.0.1:{port}?transport=tcp", username: "a", credential: "b"}}]}});
            peer.createDataChannel("");
            await peer.setLocalDescription();
            await fetch("/hop", {{mode: "no-cors"}}).catch(() => {{}});
            await import(url + "module.js").catch(() => {{}});
            new SharedWorker("/worker.js?shared");
            await navigator.serviceWorker.register("/worker.js?service").catch(() => {{}});
            new Worker("/worker.js").onmessage = () => app.textContent = "All were attempted";"""
        worker = make_script_response(f"{requests} fetch('/done').then(() => self.postMessage?.(1))")
        site.routes = {"/": make_shell(script), "/hop": make_redirect(f"http://inner.test:{port}/")}
        site.routes |= dict.fromkeys(["/worker.js", "/worker.js?shared", "/worker.js?service"], worker)
        add_sources([site.url])
        assert Page.objects.get().text == "All were attempted"
        assert {"/hop", "/done", "/worker.js?shared", "/worker.js?service"} <= set(site.get_paths())
        assert select.select([tcp_socket, udp_socket], [], [], 0)[0] == []


def test_credentials_and_trust_do_not_extend_to_other_origins(
    site, other_site, monkeypatch, installed_chromium
):
    """`other_site` is untrusted. It stands for a public site, so only its port passes the SSRF check."""
    create_public_socket = ssrf.create_public_socket
    monkeypatch.setattr(
        ssrf,
        "create_public_socket",
        lambda info: (
            socket.socket(*info[:3]) if info[4][1] == other_site.port else create_public_socket(info)
        ),
    )
    script = """
        for (const url of {}) await fetch(url, {{mode: "no-cors", credentials: "include"}}).catch(() => {{}});
        app.textContent = "Rendered " + document.title;"""
    sitemap = make_xml_response(make_sitemap(f"{site.url}/app", f"{other_site.url}/app"))
    site.routes["/map.xml"] = (200, sitemap[1] | {"Set-Cookie": "session=1"}, sitemap[2])
    site.routes["/app"] = make_shell(script.format(["/api", f"{other_site.url}/library"]), "Own")
    other_site.routes["/app"] = make_shell(script.format([f"{site.url}/admin"]), "Other")
    add_sources([f"{site.url}/map.xml"], headers="X-Key: t0ken", delay=0)
    assert search_titles("rendered") == ["Other", "Own"]
    [api_headers] = [request.headers for request in site.requests if request.path == "/api"]
    assert (api_headers["X-Key"], api_headers["Cookie"]) == ("t0ken", "session=1")
    assert "/library" in other_site.get_paths() and "/admin" not in site.get_paths()
    assert not any({"X-Key", "Cookie"} & set(request.headers) for request in other_site.requests)


def test_a_page_that_exhausts_its_memory_is_skipped_and_the_crawl_continues(site, installed_chromium):
    # Unwritten buffers count against the limit, but take no physical memory.
    script = f"""
        const rows = [];
        try {{
          while (rows.length < {limits.MAX_RENDER_MEMORY_BYTES >> 24}) rows.push(new ArrayBuffer(2 ** 24));
          app.textContent = "Memory is not limited";
        }} catch {{
          for (;;) rows.push(new Array(2e6).fill(0.5));
        }}"""
    site.routes = {"/": make_html_page("Home", "/crash", "/app"), "/crash": make_shell(script)}
    site.routes["/app"] = make_shell("app.textContent = 'Rendered'")
    assert "ran out of memory" in add_sources([site.url]).notes[0]
    assert get_live_titles() == ["App", "Home"]


def test_an_endless_script_times_out(site, monkeypatch, installed_chromium):
    monkeypatch.setattr(limits, "RENDER_TIMEOUT_SECONDS", 1)
    site.routes["/"] = make_shell("for (;;);")
    assert "rendering it took over 1 seconds" in add_sources([site.url]).notes[0]

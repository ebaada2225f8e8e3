import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import requests

from geniusfilter.api.urls import urlpatterns
from tests.support.browser import USER_AGENT
from tests.support.corpus import make_records

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def fetch_visit_token(site_url):
    with requests.Session() as session:
        session.headers["User-Agent"] = USER_AGENT
        session.get(f"{site_url}/search?q=garden")
        result = session.get(f"{site_url}/api/v1/search?q=garden").json()["results"][0]
        return re.search(r'data-visit="([^"]+)"', session.get(site_url + result["open_url"]).text)[1]


def test_responses_to_generated_requests_conform_to_the_schema(install):
    site_url = install.start_site(install.write_records(make_records()))
    # Without real tokens, requests would be rejected before their bodies are read.
    push_token, token = install.run_command("sources", "token", "cms").strip(), fetch_visit_token(site_url)
    (install.directory / "schemathesis.toml").write_text(f'[parameters]\n"path.token" = "{token}"')
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site_url}/api/v1/schema"]
    options = ["--checks", CHECKS, "--seed", "0", "--max-examples", "40", "--suppress-health-check", "all"]
    options += ["--header", f"Authorization: Bearer {push_token}", "--max-redirects", "0"]
    options += ["--report-har-path", "requests.har", "--output-sanitize", "false"]
    result = subprocess.run(
        [*command, *options], cwd=install.directory, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout
    successful_routes = {
        urlsplit(entry["request"]["url"]).path.replace(token, "<str:token>").removeprefix("/api/v1/")
        for entry in json.loads((install.directory / "requests.har").read_text())["log"]["entries"]
        if entry["request"]["method"] in ("GET", "POST") and 200 <= entry["response"]["status"] < 300
    }
    assert successful_routes == {str(route.pattern) for route in urlpatterns} - {"schema"}

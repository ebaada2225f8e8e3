from playwright.sync_api import expect

from benchmarks.measure import find_free_port
from tests.support.install import Install


def test_every_request_of_a_session_stays_under_the_sub_path(tab, tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/tides.html").write_text(
        '<title>Tides</title><p>Pulled by <a href="moon.html">the moon</a>.'
    )
    (tmp_path / "pages/moon.html").write_text("<title>Moon</title><p>It has no air.")
    port = find_free_port()
    base_url, responses = f"http://127.0.0.1:{port}/search/", []
    tab.on("response", responses.append)
    with Install(tmp_path) as install:
        install.env |= {"GENIUSFILTER_PUBLIC_URL": base_url, "GENIUSFILTER_ADMIN_PASSWORD": "open sesame"}
        install.run_command("add", "pages")
        install.run_command("config", "login_only", "on")
        install.start_site(port=port)

        tab.goto(f"{base_url}topics/unsorted/?page=9")
        tab.get_by_label("User name").fill("admin")
        tab.get_by_label("Password").fill("open sesame")
        tab.get_by_role("button", name="Sign in").click()
        tab.get_by_role("link", name="Genius Filter").click()
        tab.get_by_role("combobox").fill("tides")
        tab.get_by_role("option").first.wait_for()
        tab.keyboard.press("Enter")
        tab.locator(".title", has_text="Tides").click()
        tab.get_by_role("link", name="the moon").click()
        expect(tab.locator("h1")).to_have_text("Moon")
        assert (
            "no air"
            in tab.request.get(base_url + "../" + tab.get_attribute("[data-original]", "href")[1:]).text()
        )
        tab.get_by_role("link", name="Privacy").click()
        tab.get_by_role("button", name="Opt out").click()
        expect(tab.get_by_role("button", name="Opt back in")).to_be_visible()
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.locator("h1")).to_have_text("Sign in")

        assert f'template="{base_url}search?q=' in tab.request.get(f"{base_url}opensearch.xml").text()
        assert "Disallow: /search/\n" in tab.request.get(f"{base_url}robots.txt").text()
    assert [
        response.url
        for response in responses
        if response.status >= 400 or not response.url.startswith(base_url)
    ] == []
    assert {cookie["path"] for cookie in tab.context.cookies()} == {"/search/"}

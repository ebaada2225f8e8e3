from selectolax.lexbor import LexborHTMLParser

from geniusfilter.models import SiteSettings
from tests.support.factories import make_page


def select_nodes(response, selector):
    return LexborHTMLParser(response.text).css(selector)


def get_texts(response, selector):
    return [" ".join(node.text().split()) for node in select_nodes(response, selector)]


def get_link_url(response, text):
    """Return the URL of the first link in `response` whose text starts with `text`."""
    href = next(
        a.attributes["href"] for a in select_nodes(response, "a") if a.text().strip().startswith(text)
    )
    return response.request["PATH_INFO"] + href if href.startswith("?") else href


def update_site_settings(**fields):
    SiteSettings.load()
    SiteSettings.objects.update(**fields)


def make_sectioned_page():
    """Create a page with five sections, all of which contain "sharpen"."""
    tools = {"Spades": "spade", "Hoes": "hoe", "Shears <and> knives": "shears", "Axes": "axe", "Saws": "saw"}
    sections = [
        f"{heading}\nSharpen the {tool} with a file before winter. " + f"Keep the {tool} clean and dry. " * 8
        for heading, tool in tools.items()
    ]
    return make_page("Tool care", "\n".join(sections), headings="\n".join(tools))


def list_screen_urls(collection):
    """Enable the optional elements, and return a URL for each screen of the public site."""
    update_site_settings(notice="The readers of this site are simulated.", wrong_topic_button=True)
    make_sectioned_page()
    return [
        "/",
        "/search?q=sharpen",
        "/search?q=when+do+I+sharpen+shears",
        "/search?q=autumn",
        "/search?q=autumn&topic=gardening&page=2",
        "/search?q=telescpoe",
        "/search?q=astronomy",
        "/search?q=zzzzzz&topic=gardening",
        "/search?q=autumn&topic=unknown",
        "/topics/gardening/",
        "/topics/orchards/",
        "/topics/irrelevant/",
        "/topics/unsorted/",
        f"/open/{collection.orchard[0].key}/?t=gardening",
        "/help/",
        "/privacy/?erased",
        "/login/",
        "/nowhere",
    ]

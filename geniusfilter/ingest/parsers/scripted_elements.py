"""Do to a page what its scripts would: put streamed content in place, and dismiss the cookie banner."""

import re
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

_BANNER_NAME_PATTERN = re.compile(
    r"(?:cookies?|gdpr)[\W_]*(?:banner|bar|consent|notice|law|popup|message|dialog)|onetrust|cc-window",
    re.IGNORECASE,
)
_BANNER_SELECTOR = (
    ":is(div,section,aside):is([id*=cookie i],[class*=cookie i],[aria-label*=cookie i],[id*=gdpr i],"
    "[class*=gdpr i],[id^=onetrust],.cc-window)"
)
_BUTTON_SELECTOR = "button,[role=button],input[type=submit],input[type=button],a[href='#'],a[onclick]"
_ACCEPT_PATTERN = re.compile(
    r"(?:\w+ )?(?:accept|agree|allow|got it|ok\b|okay|akzeptier|zustimm|einverstanden|j['’]accept|acept"
    r"|accett|aceit|akkoord)",
    re.IGNORECASE,
)
_MAX_BANNER_LENGTH = 1200
_MAX_BANNER_DEPTH = 5
_MAX_CHECKED_BUTTON_COUNT = 20


def insert_streamed_content(tree: LexborHTMLParser) -> None:
    """Move each segment that React streamed to the end of the page, `S:n`, to its placeholder.

    The placeholder is `P:n`, or `B:n` followed by a fallback such as "Loading…".
    """
    if b'id="S:' not in tree.raw_html:
        return
    placeholders = {(node.id or "")[2:]: node for node in tree.css("template:is([id^='B:'],[id^='P:'])")}
    for segment in tree.css("[id^='S:']"):
        placeholder = placeholders.pop((segment.id or "")[2:], None)
        if placeholder and not _is_inside(placeholder, segment):
            if (placeholder.id or "").startswith("B:"):
                _remove_fallback(placeholder)
            for child in list(segment.iter(include_text=True)):
                placeholder.insert_before(child, move=True)


def remove_cookie_banners(tree: LexborHTMLParser, root: LexborNode) -> None:
    """Remove the short blocks in `root` that are named as cookie banners, or that ask to accept cookies."""
    if b"ookie" not in tree.raw_html:
        return
    banners = [
        node
        for node in root.css(_BANNER_SELECTOR)
        if _BANNER_NAME_PATTERN.search(
            " ".join(filter(None, map(node.attrs.get, ("id", "class", "aria-label"))))
        )
        # A section about cookie banners takes its id from its heading.
        and (node.tag != "section" or node.css_first(_BUTTON_SELECTOR))
        and "section" not in (node.attrs.get("class") or "").split()
        and _may_be_banner(node, root)
    ]
    for button in islice(filter(_is_accept_button, root.css(_BUTTON_SELECTOR)), _MAX_CHECKED_BUTTON_COUNT):
        if banner := _find_enclosing_banner(button, root):
            banners.append(banner)
    for banner in banners:
        banner.decompose(recursive=False)


def _is_accept_button(button: LexborNode) -> bool:
    return bool(_ACCEPT_PATTERN.match(button.text().strip() or button.attrs.get("value") or ""))


def _find_enclosing_banner(button: LexborNode, root: LexborNode) -> LexborNode | None:
    """Return the innermost ancestor of `button` that mentions cookies outside its buttons."""
    node = button
    for _ in range(_MAX_BANNER_DEPTH):
        if not node.parent or not _may_be_banner(node := node.parent, root):
            return None
        button_text = " ".join(other.text() for other in node.css(_BUTTON_SELECTOR))
        if node.text().lower().count("cookie") > button_text.lower().count("cookie"):
            return node
    return None


def _may_be_banner(node: LexborNode, root: LexborNode) -> bool:
    if node.mem_id == root.mem_id or node.css_first("h1,main,article,pre"):
        return False
    return len(node.text(strip=True)) <= _MAX_BANNER_LENGTH


def _is_inside(node: LexborNode, ancestor: LexborNode) -> bool:
    return node.mem_id == ancestor.mem_id or node in ancestor.css("template")


def _remove_fallback(placeholder: LexborNode) -> None:
    """Remove the siblings after `placeholder`, up to the comment `/$` that ends its Suspense boundary."""
    depth = 1
    while sibling := placeholder.next:
        comment = sibling.comment_content or ""
        depth += comment.startswith("$") - (comment == "/$")
        if not depth:
            break
        sibling.decompose(recursive=False)

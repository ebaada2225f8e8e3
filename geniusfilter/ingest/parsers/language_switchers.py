"""Find the menus that link to a page's translations, such as "English | Deutsch | Français"."""

import re

from django.conf.locale import LANG_INFO
from selectolax.lexbor import LexborNode

# A page without any of these has no switcher worth the cost of reading all its links.
_MARKERS = tuple(text.encode() for text in ("hreflang", "English", "Deutsch", "Français", "Español", ">EN<"))
# A language's own name only: a list of names in one language is about languages.
_NAMES = frozenset(
    {
        "中文",
        "norsk",
        *LANG_INFO,
        *(str(info.get("name_local", "")).casefold() for info in LANG_INFO.values()),
    }
) - {""}
_TAG_PATTERN = re.compile(r"(?<![a-z])[a-z]{2}(?:[-_][a-z]{2,4})?(?![a-z])")
_NAME_SEPARATOR_PATTERN = re.compile(r"\s*[\n|/·•,:()\[\]]\s*")
_MAX_LINK_COUNT = 2000
# Besides the names, a switcher may have a label of this many characters, such as "Other languages".
_MAX_LABEL_LENGTH = 20
_MAX_DEPTH = 3


def find_language_switchers(root: LexborNode, markup: bytes) -> list[LexborNode]:
    """Return the elements below `root` that hold nothing but links to other languages and a label."""
    if not any(marker in markup for marker in _MARKERS):
        return []
    is_switcher_by_id: dict[int, bool] = {root.mem_id: False}
    switchers = {}
    for link in filter(_is_language_link, root.css("a[href]")[:_MAX_LINK_COUNT]):
        node = link
        for _ in range(_MAX_DEPTH):
            if not (parent := node.parent):
                break
            if parent.mem_id not in is_switcher_by_id:
                is_switcher_by_id[parent.mem_id] = _has_only_names(parent)
            if not is_switcher_by_id[parent.mem_id]:
                break
            node = parent
        # A link whose parent has other text may be a word of a sentence.
        if node is not link:
            switchers[node.mem_id] = node
    return list(switchers.values())


def _is_language_link(link: LexborNode) -> bool:
    if link.text(strip=True).partition("(")[0].strip().casefold() not in _NAMES:
        return False
    tags = _TAG_PATTERN.findall((link.attrs.get("href") or "").lower())
    return "hreflang" in link.attrs or "lang" in link.attrs or any(tag[:2] in LANG_INFO for tag in tags)


def _has_only_names(node: LexborNode) -> bool:
    parts = _NAME_SEPARATOR_PATTERN.split(node.text(separator="\n").strip().casefold())
    label = "".join(part for part in parts if part not in _NAMES)
    return len(label) <= _MAX_LABEL_LENGTH and not label.endswith(".") and not node.css_first("h1,h2")

"""HTML parsing that preserves block boundaries, so that text can be extracted as one line per block."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from geniusfilter.ingest.parsers import markup_repair
from geniusfilter.utils import limits

# A form feed is whitespace to the parser. Inserting one before each block tag delimits the lines of
# `node.text()`, at a fraction of the cost of a tree traversal.
BLOCK_SEPARATOR = "\f"
_BLOCK_TAG_PATTERN = re.compile(
    # Rejecting the most frequent inline tags first makes the pattern three times as fast.
    rb"<(?!span|/span|a |/a>|code|/code)(?=/?(?i:p|div|li|d[dtl]|t[dhr]|h[1-6r]|br|pre|[uo]l|table|section"
    rb"|article|aside|header|footer|main|blockquote|figure|figcaption|caption|summary|details|address"
    rb"|center|legend|form|fieldset|nav|menu|hgroup)[\s/>])"
)


def parse_tree(markup: bytes) -> LexborHTMLParser:
    """Parse UTF-8 `markup`, inserting the separators that `extract_lines` requires."""
    markup = markup_repair.cap_nesting_depth(markup_repair.close_empty_xhtml_elements(markup))
    markup = markup_repair.separate_adjacent_elements(markup)
    return LexborHTMLParser(_BLOCK_TAG_PATTERN.sub(BLOCK_SEPARATOR.encode() + b"<", markup))


def is_too_deep(tree: LexborHTMLParser) -> bool:
    """Return True if a sampled element of `tree` has at least `MAX_HTML_DEPTH` ancestors.

    The sampling stride is a fifth of that limit, so a much deeper chain of elements is always detected.
    """
    for node in tree.css("*")[limits.MAX_HTML_DEPTH :: limits.MAX_HTML_DEPTH // 5]:
        ancestor: LexborNode | None = node
        for _ in range(limits.MAX_HTML_DEPTH):
            if (ancestor := ancestor and ancestor.parent) is None:
                break
        else:
            return True
    return False


def extract_lines(node: LexborNode) -> list[str]:
    """Return the text of each non-empty block in `node`, with whitespace collapsed."""
    return split_lines(node.text())


def split_lines(node_text: str) -> list[str]:
    """Like `extract_lines`, for the text of a node or a part of it."""
    text = node_text.replace("\n", " ").replace("\t", " ").replace("\xa0", " ")
    lines = filter(None, map(str.strip, text.split(BLOCK_SEPARATOR)))
    return [" ".join(line.split()) if "  " in line else line for line in lines]


def count_link_characters(node: LexborNode) -> int:
    """Return the length of the anchor text in `node`, with whitespace collapsed."""
    return len(" ".join(list_link_texts(node)))


def list_link_texts(node: LexborNode) -> list[str]:
    """Return the non-empty text of each link in `node`, with whitespace collapsed."""
    return list(filter(None, [" ".join(link.text().split()) for link in node.css("a[href]")]))


def serialize_node(node: LexborNode) -> str:
    """Return the inner HTML of `node`, without block separators."""
    return (node.inner_html or "").replace(BLOCK_SEPARATOR, "")

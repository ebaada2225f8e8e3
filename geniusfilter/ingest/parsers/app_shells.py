"""Detection of app shells: HTML pages whose content is added by scripts."""

import re

from selectolax.lexbor import LexborHTMLParser

from geniusfilter.ingest.parsers.dom import is_too_deep, parse_tree
from geniusfilter.ingest.parsers.types import ExtractedContent, ShellLevel, count_words

# A page with more words is never a shell, so most pages need no further check.
_MAX_SHELL_WORDS = 100
# With more words beside its placeholders, a page is worth indexing even if it cannot be rendered.
_MAX_EMPTY_SHELL_WORDS = 10
_SCRIPT_SELECTOR = "script:not([type]),script[type=''],script[type=module],script[type*=script i]"
# The elements into which the common frameworks render.
_MOUNT_POINT_SELECTOR = (
    "#app,#root,#__next,#__nuxt,#___gatsby,#q-app,#svelte,#react-root,#app-root,#application,#swagger-ui,"
    "app-root,[ng-app],[ng-view],[ui-view],[data-reactroot],[v-cloak]"
)
_CONTAINER_SELECTOR = "main,#main,#content"
_MEDIA_SELECTOR = "img,video,audio,iframe,frame,object,embed,form"
_LOADING_WORDS = (
    "loading|please wait|one moment|initiali[sz]ing|lädt|geladen|laden|chargement(?: en cours)?|cargando"
    "|carregando|caricamento|laddar|ładowanie|загрузка|加载中|正在加载|読み込み中|로딩 ?중"
)
_PLACEHOLDER_PATTERN = re.compile(
    rf"\W*(?:wird )?(?:{_LOADING_WORDS})(?:\W+please wait)?\W*"
    rf"|(?:\S+ ){{0,3}}(?:{_LOADING_WORDS}),?(?: \S+){{0,4}} ?(?:\.\.+|…)"
    r"|.*(?:(?:enable|requires?|needs?|without|turn on) javascript"
    r"|javascript (?:is|must be) (?:requ|dis|en)).*"
    r"|\{\{.*\}\}",
    re.IGNORECASE,
)
_MAX_PLACEHOLDER_LENGTH = 200


def detect_shell(markup: bytes, content: ExtractedContent | None) -> ShellLevel:
    """Classify the page with `markup`, from which `content` was extracted."""
    if content and content.words > _MAX_SHELL_WORDS:
        return ShellLevel.NONE
    # The extraction has removed the scripts from its own tree.
    tree = parse_tree(markup)
    if is_too_deep(tree) or not tree.css_first(_SCRIPT_SELECTOR):
        return ShellLevel.NONE
    tree.strip_tags(["script", "style", "noscript", "template"])
    lines = content.text.split("\n") if content else []
    other_lines = [line for line in lines if not is_placeholder(line)]
    if len(other_lines) < len(lines):
        is_empty = count_words(" ".join(other_lines)) <= _MAX_EMPTY_SHELL_WORDS
        return ShellLevel.EMPTY if is_empty else ShellLevel.PARTIAL
    has_empty_mount_point = _has_empty_mount_point(tree)
    if content:
        return ShellLevel.PARTIAL if has_empty_mount_point else ShellLevel.NONE
    # A page without text may be a picture, a video or a form.
    is_media_page = not has_empty_mount_point and tree.css_first(_MEDIA_SELECTOR)
    return ShellLevel.NONE if is_media_page else ShellLevel.EMPTY


def is_placeholder(line: str) -> bool:
    """Return True if `line` is a loading message, a request for JavaScript, or an unexpanded template."""
    return len(line) <= _MAX_PLACEHOLDER_LENGTH and bool(_PLACEHOLDER_PATTERN.fullmatch(line))


def _has_empty_mount_point(tree: LexborHTMLParser) -> bool:
    """Return True for an empty container, or a mount point with only the few words of a splash screen."""
    mount_point, container = tree.css_first(_MOUNT_POINT_SELECTOR), tree.css_first(_CONTAINER_SELECTOR)
    if mount_point and len(mount_point.text(separator=" ").split()) <= 3:
        return True
    return bool(container and not container.text().strip() and not container.css_first(_MEDIA_SELECTOR))

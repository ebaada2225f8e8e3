"""Detection of a document's kind from its media type, file suffix and leading bytes."""

from typing import NamedTuple

ZIP_MAGIC = b"PK\x03\x04"
OLE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
OFFICE_MAGICS = (ZIP_MAGIC, OLE_MAGIC, b"{\\rtf")
_OOXML = "application/vnd.openxmlformats-officedocument."
_OPENDOCUMENT = "application/vnd.oasis.opendocument."


class _Format(NamedTuple):
    # Both are space-separated. A local file is served with the first media type.
    suffixes: str
    media_types: str


_OFFICE_FORMATS = {
    "docx": _Format(
        "docx docm dotx",
        f"{_OOXML}wordprocessingml.document {_OOXML}wordprocessingml.template "
        "application/vnd.ms-word.document.macroenabled.12",
    ),
    "xlsx": _Format(
        "xlsx xlsm xlsb xltx",
        f"{_OOXML}spreadsheetml.sheet {_OOXML}spreadsheetml.template "
        "application/vnd.ms-excel.sheet.macroenabled.12",
    ),
    "pptx": _Format(
        "pptx pptm ppsx potx",
        f"{_OOXML}presentationml.presentation {_OOXML}presentationml.slideshow "
        "application/vnd.ms-powerpoint.presentation.macroenabled.12",
    ),
    "doc": _Format("doc", "application/msword application/vnd.ms-word"),
    "xls": _Format("xls", "application/vnd.ms-excel application/msexcel application/x-msexcel"),
    "ppt": _Format("ppt pps", "application/vnd.ms-powerpoint application/mspowerpoint"),
    "odt": _Format("odt ott", f"{_OPENDOCUMENT}text"),
    "ods": _Format("ods ots", f"{_OPENDOCUMENT}spreadsheet"),
    "odp": _Format("odp otp", f"{_OPENDOCUMENT}presentation"),
    "rtf": _Format("rtf", "application/rtf text/rtf application/x-rtf"),
    "epub": _Format("epub", "application/epub+zip"),
}
_FORMATS = {
    "html": _Format("html htm xhtml shtml", "text/html application/xhtml+xml"),
    "markdown": _Format("md markdown mdown", "text/markdown text/x-markdown"),
    "text": _Format("txt text rst", "text/plain"),
    "csv": _Format("csv tsv", "text/csv text/tab-separated-values application/csv"),
    "pdf": _Format("pdf", "application/pdf application/x-pdf application/acrobat"),
    "email": _Format("eml mbox msg", "message/rfc822 application/mbox application/vnd.ms-outlook"),
    # Without media types, since a crawl takes a site's images for its assets.
    "image": _Format("png jpg jpeg tif tiff bmp gif webp", ""),
    **_OFFICE_FORMATS,
}
OFFICE_KINDS = tuple(_OFFICE_FORMATS)
KIND_BY_SUFFIX = {suffix: kind for kind, item in _FORMATS.items() for suffix in item.suffixes.split()}
SPREADSHEET_KINDS = ("xlsx", "xls", "ods", "csv")
_KINDS_BY_GROUP = {
    **dict.fromkeys(("document", "word"), ("docx", "doc", "odt", "rtf")),
    **dict.fromkeys(("spreadsheet", "excel"), SPREADSHEET_KINDS),
    **dict.fromkeys(("presentation", "powerpoint", "slides"), ("pptx", "ppt", "odp")),
}
_KIND_BY_MEDIA_TYPE = {name: kind for kind, item in _FORMATS.items() for name in item.media_types.split()}
# Servers send these for unknown formats. The suffix or the leading bytes then decide.
_GENERIC_MEDIA_TYPES = (
    "",
    "text/plain",
    "application/octet-stream",
    "binary/octet-stream",
    "application/download",
    "application/x-download",
    "application/force-download",
    "application/zip",
)
_GZIP_MEDIA_TYPES = ("application/gzip", "application/x-gzip")
# Programs that export to Word or Excel often write HTML or plain text under these suffixes.
_TEXT_KIND_BY_LEGACY_KIND = {"doc": "text", "rtf": "text", "xls": "csv"}

# The Content-Type with which local files are served.
CONTENT_TYPE_BY_KIND = {
    **{kind: item.media_types.partition(" ")[0] for kind, item in _FORMATS.items()},
    **dict.fromkeys(("markdown", "text"), "text/plain; charset=utf-8"),
    "html": "text/html; charset=utf-8",
    "csv": "text/csv",
    # A browser would open message/rfc822 as a web archive.
    "email": "application/octet-stream",
}
ASSET_MEDIA_TYPE_BY_SUFFIX = {
    **{suffix: f"image/{suffix}" for suffix in ("png", "gif", "jpeg", "webp", "avif", "bmp")},
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
    "css": "text/css",
}
# URLs with these suffixes are skipped without a request.
UNFETCHED_SUFFIXES = {*ASSET_MEDIA_TYPE_BY_SUFFIX, "ico", "tif", "tiff", "woff", "woff2", "ttf"}
# The body of a response with one of these is never downloaded.
NON_DOCUMENT_SUFFIXES = {
    *UNFETCHED_SUFFIXES,
    *("mp3", "mp4", "m4a", "ogg", "wav", "webm", "mov", "avi"),
    *("zip", "tar", "tgz", "bz2", "xz", "7z", "rar", "exe", "msi", "dmg", "iso", "deb", "rpm", "apk", "whl"),
}


def get_suffix(url: str) -> str:
    """Return the lowercase file suffix of `url`, without the dot."""
    _, dot, suffix = url.partition("?")[0].rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def resolve_kinds(type_name: str) -> list[str]:
    """Return the page kinds that `type_name` stands for in a search: a kind, a suffix or a group of kinds."""
    name = type_name.lower().lstrip(".")
    return list(_KINDS_BY_GROUP.get(name) or [KIND_BY_SUFFIX.get(name, name)])


def get_media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def get_content_type(kind: str, url: str) -> str:
    """Return the Content-Type with which the file of the page with `kind` and `url` is served."""
    if kind == "image":
        return ASSET_MEDIA_TYPE_BY_SUFFIX.get(get_suffix(url), "image/tiff")
    return CONTENT_TYPE_BY_KIND[kind]


def is_parseable(url: str, content_type: str) -> bool:
    """Return True if a response from `url` may be a supported document, sitemap or feed."""
    media_type = get_media_type(content_type)
    return (
        media_type in _KIND_BY_MEDIA_TYPE
        or media_type in _GENERIC_MEDIA_TYPES
        or _find_download_kind(url) is not None
        or media_type in _GZIP_MEDIA_TYPES
        or media_type.endswith(("/xml", "+xml"))
    )


def _find_download_kind(url: str) -> str | None:
    """Return the kind of `url` by its suffix, if servers are known to invent media types for that kind."""
    kind = KIND_BY_SUFFIX.get(get_suffix(url))
    return kind if kind in (*OFFICE_KINDS, "pdf", "csv", "email") else None


def detect_kind(url: str, content_type: str, data: bytes) -> str | None:
    """Return a value of `KIND_BY_SUFFIX`, or None for an unsupported format.

    Among `OFFICE_KINDS` this is only what the file claims to be. The converter decides by the content.
    """
    if data.startswith(b"%PDF-"):
        return "pdf"
    media_type = get_media_type(content_type)
    is_generic = media_type in _GENERIC_MEDIA_TYPES
    kind = KIND_BY_SUFFIX.get(get_suffix(url)) if is_generic else _KIND_BY_MEDIA_TYPE.get(media_type)
    kind = kind or _find_download_kind(url)
    is_disguised = kind in _TEXT_KIND_BY_LEGACY_KIND and not data.startswith(OFFICE_MAGICS)
    if not is_disguised and (kind or not is_generic):
        return kind
    start = data[:256].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if start.startswith((b"<!doctype html", b"<html")) or (is_disguised and start.startswith(b"<table")):
        return "html"
    if kind:
        is_text = not start.startswith((b"<", b"mime-version")) and b"\0\0" not in start
        return _TEXT_KIND_BY_LEGACY_KIND[kind] if is_text else kind
    return "text" if media_type == "text/plain" else None

"""Infer the identifiers that a heading or a defined term defines, from its element ids or from its text."""

import re

_NAME = r"[^\W\d][\w$]*(?:(?:\.|::|-(?=[A-Z]))[\w$]+)*"
# Documentation generators put the kind of object in front, as in `envvar-HOME` or `method.push`, and a
# signature or a serial number behind, as in `add(int)` or `method.from-1`.
_ELEMENT_ID_PATTERN = re.compile(rf"((?:[a-z]+[-:]){{0,3}})({_NAME})(\(.*\))?")
_DOTTED_KIND_PATTERN = re.compile(r"(?:c|(?:ty)?method|structfield|variant|associated\w+)\.([\w.]+)(?:-\d+)?")
# The title of a type's page in Javadoc or rustdoc, such as "Class ArrayList<E>" or "Struct std::vec::Vec".
_TYPE_TITLE_PATTERN = re.compile(
    rf"(?:(?:Enum|Record|Annotation) )?(?:Class|Interface|Enum|Struct|Trait|Union) ({_NAME})(?:<.*>)?"
)
_SIGNATURE_PATTERN = re.compile(
    rf"(?:(?:class|def|function|func|fn) )?(?P<name>{_NAME})(?:(?P<call>\((?!s\)$).*)| \(.*\))?"
)
_CODE_SPELLING_PATTERN = re.compile(r"[^\W_]_|_[^\W_]|::|[a-z]{2}[A-Z]|\w\w\.[^\W\d]")
_WORD_PATTERN = re.compile(r"[\w$]+")
_QUALIFIER_PATTERN = re.compile(r".*[.:-]")
_MAX_NAME_LENGTH = 200


def infer_name_from_id(element_id: str, title: str, is_code: bool) -> str:
    """Return the identifier in `element_id` if `title` mentions it, else "".

    `is_code` tells that `title` is marked up as code or as a term. Otherwise a plain word is no identifier.
    """
    # Neither a glossary entry nor a command-line option is an identifier.
    if len(element_id) > _MAX_NAME_LENGTH or element_id.startswith("term-") or title.startswith("-"):
        return ""
    words = _WORD_PATTERN.findall(title)
    if match := _DOTTED_KIND_PATTERN.fullmatch(element_id):
        return match[1] if match[1].rpartition(".")[2] in words else ""
    if not (match := _ELEMENT_ID_PATTERN.fullmatch(element_id)):
        return ""
    kind, name, signature = match.groups()
    # Some generators drop the underscores at the start of an id.
    name = f"__{name}" if f"__{name}" in words else name
    is_slug_of_title = kind and len(words) > 1 and element_id.lower().endswith("-".join(words).lower())
    if is_slug_of_title and "." not in name:
        return ""
    if kind == "module-":
        return name
    if not (is_code or signature or _is_evident_identifier(name)):
        return ""
    # A nested setting may have a prefix that its title lacks, as `TEST_NAME` for "NAME".
    is_mentioned = _QUALIFIER_PATTERN.sub("", name) in words or (
        title.isupper() and name.endswith(f"_{title}")
    )
    return name if is_mentioned else ""


def infer_name_from_title(title: str, is_code: bool) -> str:
    """Return the identifier that `title` consists of, apart from a parameter list, else ""."""
    match = _SIGNATURE_PATTERN.fullmatch(title[:_MAX_NAME_LENGTH])
    return (
        match["name"] if match and (is_code or match["call"] or _is_evident_identifier(match["name"])) else ""
    )


def infer_type_name(title: str) -> str:
    """Return the type that a page with the main heading `title` describes, else ""."""
    match = _TYPE_TITLE_PATTERN.fullmatch(title[:_MAX_NAME_LENGTH])
    return match[1] if match else ""


def qualify_name(name: str, type_name: str) -> str:
    return name if "." in name else f"{type_name}{'::' if '::' in type_name else '.'}{name}"


def _is_evident_identifier(name: str) -> bool:
    """Return False for a brand too, such as "PowerPoint" or "Node.js"."""
    return has_code_spelling(name) and (name[0].islower() or "_" in name or "::" in name)


def has_code_spelling(name: str) -> bool:
    """Return True if `name` cannot be an ordinary word, as `max_size`, `readFile` or `os.path`."""
    return bool(_CODE_SPELLING_PATTERN.search(name))

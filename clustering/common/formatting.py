"""Text formatting for messages and reports."""


def format_count(count: int, noun: str) -> str:
    """Return e.g. "3 pages". In `noun`, an irregular plural follows a comma: "search,searches"."""
    singular, _, plural = noun.partition(",")
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def replace_control_characters(text: str) -> str:
    """Replace unprintable characters in untrusted `text`, which could control a terminal or break a plot."""
    return "".join(character if character.isprintable() else " " for character in text)

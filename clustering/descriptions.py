"""Composes the description of a topic that the site itself does not introduce."""

from collections.abc import Sequence

MAX_SUBJECTS = 4
# By the language of the pages: the sentence, and the conjunction before its last subject.
_TEMPLATES = {
    "de": ("Behandelt {}.", " und "),
    "en": ("Covers {}.", " and "),
    "es": ("Trata de {}.", " y "),
    "fr": ("Traite de : {}.", " et "),
}
_DEFAULT_TEMPLATE = ("{}", ", ")


def compose_description(
    name: str, subtopic_names: Sequence[str], keywords: Sequence[str], language: str
) -> str:
    """Return a sentence that lists the largest subtopics or else the `keywords` other than `name`."""
    subjects = [each for each in subtopic_names or keywords if each.casefold() != name.casefold()][
        :MAX_SUBJECTS
    ]
    if not subjects:
        return ""
    template, conjunction = _TEMPLATES.get(language, _DEFAULT_TEMPLATE)
    # A name such as "Files and directories" would make a further conjunction ambiguous.
    if any(conjunction in subject or "," in subject for subject in subjects):
        return template.format("; ".join(subjects))
    return template.format(conjunction.join(filter(None, [", ".join(subjects[:-1]), subjects[-1]])))

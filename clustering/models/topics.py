from typing import Any

from django.db import models
from django.utils.text import slugify
from typing_extensions import override

from clustering.models.collection_state import CollectionState

MAX_NAME_LENGTH = 200


def make_slug(name: str) -> str:
    """Return the slug for `name`, without a uniqueness suffix. Empty if `name` has no letter or digit."""
    return slugify(name.replace("+", "p").replace("#", "sharp").replace(".", " "), allow_unicode=True)[:90]


class Topic(models.Model):
    """A topic's identity and the admin's settings for it. The published run defines the tree."""

    slug = models.SlugField(max_length=100, unique=True, allow_unicode=True)
    found_name = models.CharField("automatic name", max_length=MAX_NAME_LENGTH)
    given_name = models.CharField(
        "name", max_length=MAX_NAME_LENGTH, blank=True, help_text="Leave empty to use the automatic name."
    )
    aliases = models.TextField(blank=True, help_text="Other searches that list this topic, one a line.")
    locked = models.BooleanField(
        default=False, help_text="Keep this topic and its pages when topics are rebuilt."
    )
    # The redirect target of `slug` while this topic is not published.
    successor = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL, related_name="+")

    def __str__(self) -> str:
        return self.name

    @override
    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)
        CollectionState.increment_version()

    @property
    def name(self) -> str:
        return self.given_name or self.found_name

    @property
    def alias_list(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.aliases.splitlines())))

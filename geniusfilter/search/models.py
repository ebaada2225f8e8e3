"""Search curation: synonyms and pinned results. To hide a page, set `Page.hidden`."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from clustering.models import CollectionState, Page


def _normalize_text(text: str) -> str:
    # Imported lazily: every command loads the models, and few need the stemmers and stop words.
    from geniusfilter.search.index.analysis import normalize_text

    return normalize_text(text)


class Synonym(models.Model):
    words = models.CharField(
        max_length=500,
        help_text="Words or phrases that mean the same, separated by commas. Each finds the others.",
    )

    def __str__(self) -> str:
        return self.words

    def clean(self) -> None:
        if len(set(map(_normalize_text, self.phrases))) < 2:
            raise ValidationError({"words": "Give two or more different words, separated by commas."})

    @property
    def phrases(self) -> list[str]:
        return [phrase.strip() for phrase in re.split("[,;，、،\n]", self.words) if _normalize_text(phrase)]


class DismissedSynonym(models.Model):
    """A proposed synonym that an admin rejected. It is a hash, so that no query outlives the retention."""

    key = models.BigIntegerField(primary_key=True)

    def __str__(self) -> str:
        return f"{self.key:x}"


class Pin(models.Model):
    query = models.CharField(
        max_length=200, help_text="Case, accents, punctuation and word endings make no difference."
    )
    page = models.ForeignKey(Page, on_delete=models.CASCADE, related_name="+")
    order = models.PositiveSmallIntegerField(default=0, help_text="Of one query's pins, the lowest leads.")

    class Meta:
        verbose_name = "pinned result"
        constraints = [models.UniqueConstraint(fields=["query", "page"], name="one_pin")]

    def __str__(self) -> str:
        return f"{self.query} → {self.page}"

    def clean(self) -> None:
        if not _normalize_text(self.query):
            raise ValidationError({"query": "The query needs at least one word."})


@receiver([post_save, post_delete], sender=Synonym)
@receiver([post_save, post_delete], sender=Pin)
def _invalidate_search_contexts(**_: Any) -> None:
    CollectionState.increment_version()

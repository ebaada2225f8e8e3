from django.db import models

from clustering.models.pages import Page


class Translation(models.Model):
    """The translation group of a page. It is derived from the pages, and recomputed when they change."""

    page = models.OneToOneField(Page, primary_key=True, on_delete=models.CASCADE, related_name="+")
    # The lowest page id in the group, or null for a page without translations.
    group = models.BigIntegerField(null=True)
    # The order of preference within the group, from 0.
    rank = models.PositiveSmallIntegerField(default=0)
    # The tag of the language that the text is written in, with a region if the site gives one.
    language = models.CharField(max_length=16, blank=True)
    # True if the page is published as another language than `language`.
    is_untranslated = models.BooleanField(default=False)
    # The page's `hreflang` URLs, one per line, as of this `Page.revision`. It is null if they were not read.
    alternate_urls = models.TextField(blank=True)
    revision = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return f"Page {self.page_id} in translation group {self.group}"

from django.db import models

# The codenames are stored in `auth_permission`.
VIEW = "panel.look"
CURATE = "panel.curate"
TUNE = "panel.tune"
SOURCES = "panel.sources"
SETTINGS = "panel.settings"


class Access(models.Model):
    """An unmanaged model that declares the panel's permissions. Each of them implies `VIEW`."""

    class Meta:
        managed = False
        default_permissions = ()
        permissions = [
            ("look", "See every screen, and change nothing"),
            ("curate", "Review moves, edit topics and mend searches"),
            ("tune", "Change the tuning; start, approve and undo runs; run trials"),
            ("sources", "Add, change and remove sources"),
            ("settings", "Change the site's settings"),
        ]

    def __str__(self) -> str:
        return "The panel's permissions"

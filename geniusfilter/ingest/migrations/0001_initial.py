import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import geniusfilter.ingest.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("clustering", "0001_initial"),
        ("geniusfilter", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Copy",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="copy",
                        serialize=False,
                        to="clustering.page",
                    ),
                ),
                ("version", models.CharField(max_length=32)),
                ("digest", models.CharField(db_index=True, max_length=32)),
                ("html", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Host",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("holder", models.CharField(blank=True, max_length=32)),
                ("free_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("site", "Site crawl"),
                            ("sitemap", "Sitemap"),
                            ("feed", "RSS or Atom feed"),
                            ("folder", "Folder"),
                            ("file", "Document"),
                            ("bookmarks", "Bookmarks"),
                            ("urls", "List of URLs"),
                            ("records", "JSON Lines"),
                            ("push", "Push API"),
                        ],
                        editable=False,
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("slug", models.SlugField(editable=False, max_length=80, unique=True)),
                (
                    "location",
                    models.TextField(blank=True, help_text="A web address, or a path on the server."),
                ),
                (
                    "include",
                    models.TextField(
                        blank=True,
                        help_text="Address prefixes to take, one a line. Empty: all below the start address.",
                    ),
                ),
                (
                    "exclude",
                    models.TextField(blank=True, help_text="Address prefixes to leave out, one a line."),
                ),
                (
                    "max_depth",
                    models.PositiveSmallIntegerField(
                        default=1000,
                        help_text="Links away from the start.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="depth limit",
                    ),
                ),
                (
                    "max_pages",
                    models.PositiveIntegerField(
                        default=100000,
                        help_text="Addresses to fetch.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000000),
                        ],
                        verbose_name="page limit",
                    ),
                ),
                (
                    "delay",
                    models.FloatField(
                        blank=True,
                        help_text="Seconds between requests to a host. Empty: 0.25, or none on your own network.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(60),
                        ],
                    ),
                ),
                (
                    "trusted_hosts",
                    models.TextField(
                        blank=True,
                        help_text="Other hosts on your own network that this source may reach, one a line.",
                    ),
                ),
                (
                    "refresh_hours",
                    models.PositiveSmallIntegerField(
                        default=24,
                        help_text="0: only when asked.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(8760),
                        ],
                        verbose_name="hours between readings",
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=200)),
                ("password", models.CharField(blank=True, max_length=500)),
                (
                    "headers",
                    models.TextField(
                        blank=True,
                        help_text="Such as Authorization: Bearer …, one a line.",
                        validators=[geniusfilter.ingest.models.validate_headers],
                    ),
                ),
                ("token_digest", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("new", "Not read yet"),
                            ("reading", "Reading"),
                            ("ok", "Up to date"),
                            ("trouble", "Needs attention"),
                            ("removing", "Being removed"),
                        ],
                        default="new",
                        editable=False,
                        max_length=16,
                    ),
                ),
                ("notes", models.TextField(blank=True, editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("started_at", models.DateTimeField(editable=False, null=True)),
                ("finished_at", models.DateTimeField(editable=False, null=True)),
                ("redirected_to", models.TextField(blank=True, editable=False)),
                ("fingerprint", models.TextField(blank=True, editable=False)),
                (
                    "job",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="geniusfilter.job",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="upload",
                        serialize=False,
                        to="ingest.source",
                    ),
                ),
                ("filename", models.CharField(max_length=255)),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="File",
            fields=[
                ("key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("media_type", models.CharField(max_length=100)),
                ("content", models.BinaryField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="ingest.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("url", models.TextField()),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("new", "not looked at yet"),
                            ("ok", "taken in"),
                            ("listing", "read as a list of links"),
                            ("asset", "image or style sheet of a page"),
                            ("duplicate", "same text as another page"),
                            ("alias", "another address of a page"),
                            ("repeated", "listed twice"),
                            ("empty", "no text"),
                            ("unsupported", "not a supported format"),
                            ("broken", "could not be read"),
                            ("too_big", "too big"),
                            ("bad_address", "not a web address"),
                            ("noindex", "marked noindex"),
                            ("forwards", "only forwards to another page"),
                            ("hidden_file", "hidden file or folder"),
                            ("outside", "link that leaves the folder"),
                            ("bad_name", "file name is not valid text"),
                            ("page_source", "source text of an HTML page"),
                            ("robots", "forbidden by robots.txt"),
                            ("excluded", "outside the included addresses"),
                            ("too_deep", "beyond the depth limit"),
                            ("page_limit", "beyond the page limit"),
                            ("trap", "endless series of addresses"),
                            ("private", "private address"),
                            ("login", "login wall"),
                            ("denied", "access denied"),
                            ("redirect_loop", "redirect loop"),
                            ("moved", "redirects elsewhere"),
                            ("unreachable", "unreachable"),
                            ("not_found", "not found"),
                            ("gone", "gone"),
                        ],
                        default="new",
                        max_length=16,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                (
                    "change",
                    models.CharField(
                        blank=True, choices=[("added", "Added"), ("updated", "Updated")], max_length=8
                    ),
                ),
                ("listed", models.BooleanField(default=True)),
                ("checked_at", models.DateTimeField(null=True)),
                ("missing_since", models.DateTimeField(null=True)),
                ("fingerprint", models.CharField(blank=True, max_length=80)),
                ("assets", models.TextField(blank=True)),
                ("origin", models.CharField(blank=True, max_length=300)),
                ("depth", models.PositiveSmallIntegerField(default=0)),
                ("nesting", models.PositiveSmallIntegerField(default=0)),
                ("found_on", models.TextField(blank=True)),
                ("etag", models.TextField(blank=True)),
                ("last_modified", models.TextField(blank=True)),
                ("waiting", models.BooleanField(default=False)),
                ("claimed_until", models.DateTimeField(null=True)),
                (
                    "page",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="clustering.page",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="ingest.source",
                    ),
                ),
            ],
            options={
                "verbose_name": "address",
                "verbose_name_plural": "addresses",
                "indexes": [
                    models.Index(fields=["source", "reason"], name="entries_by_reason"),
                    models.Index(
                        condition=models.Q(("waiting", True)), fields=["source", "origin", "id"], name="queue"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("key", "source"), name="one_entry_per_address")
                ],
            },
        ),
        migrations.CreateModel(
            name="Boilerplate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("origin", models.CharField(blank=True, max_length=300)),
                ("lines", models.JSONField(default=list)),
                ("title_endings", models.JSONField(default=list)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="boilerplate",
                        to="ingest.source",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "origin"), name="one_boilerplate_per_site")
                ],
            },
        ),
    ]

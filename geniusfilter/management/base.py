"""The base class of the commands: install setup, error messages, progress bars and JSON output.

A command's file name is its public name. `geniusfilter help` loads every command, so each imports
slow modules inside `handle`.
"""

import json
import os
import sys
from argparse import SUPPRESS
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db import DatabaseError, InterfaceError
from typing_extensions import override

from clustering.common.errors import UserError
from geniusfilter.operations import install
from geniusfilter.utils.errors import describe_error
from geniusfilter.utils.progress import Progress, discard_progress, show_progress_bars
from geniusfilter.utils.terminal import EscapingStream


class ProductCommand(BaseCommand):
    requires_system_checks: list[str] = []
    requires_install = True

    @override
    def add_base_argument(self, parser: CommandParser, *args: Any, **kwargs: Any) -> None:
        """Hide Django's standard options from `--help`."""
        parser.add_argument(*args, **{**kwargs, "help": SUPPRESS})

    @override
    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except (DatabaseError, InterfaceError) as error:
            raise UserError(
                f"The database failed: {describe_error(error)} `geniusfilter doctor` may say more."
            ) from error
        except OSError as error:
            raise UserError(
                f"{error.filename or 'A file or connection failed'}: {describe_error(error)}"
            ) from error

    @override
    def execute(self, *args: Any, **options: Any) -> str | None:
        # Queries, titles and URLs are untrusted, so all output is escaped here and not in each command.
        options["stdout"] = EscapingStream(options.get("stdout") or sys.stdout)
        options["stderr"] = EscapingStream(options.get("stderr") or sys.stderr)
        # A caller of `call_command` has already prepared the install.
        if self.requires_install and self._called_from_command_line:  # type: ignore[attr-defined]
            install.prepare_install()
        try:
            return super().execute(*args, **options)
        except BrokenPipeError:
            # `export pages | head` is not an error. Redirect stdout, or the flush at exit fails again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None

    def write_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, ensure_ascii=False))

    def write_note(self, text: str) -> None:
        """Write `text` to stderr without error styling. Stdout is reserved for the result."""
        self.stderr.write(text, style_func=str)

    @contextmanager
    def show_progress(self) -> Iterator[Progress]:
        if self.stderr.isatty():
            with show_progress_bars() as progress:
                yield progress
        else:
            yield discard_progress

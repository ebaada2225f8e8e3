"""Initialize a process that runs Django: the `geniusfilter` command, or a child of `serve`."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from clustering.common.errors import UserError
from geniusfilter.utils import environment
from geniusfilter.utils.terminal import escape_control_characters, print_escaped_traceback

_SIGINT_EXIT_STATUS = 130


@contextmanager
def configure_process() -> Iterator[None]:
    """Set the settings module, umask and output encoding, and turn expected errors into an exit status."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "geniusfilter.settings"
    sys.excepthook = print_escaped_traceback
    os.umask(environment.OWNER_ONLY_UMASK)
    # JSON and exports are UTF-8 whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        yield
    except UserError as error:
        sys.exit(escape_control_characters(str(error)))
    except KeyboardInterrupt:
        sys.exit(_SIGINT_EXIT_STATUS)
    finally:
        # Skip the garbage collection at interpreter exit, which takes longer than a short command.
        gc.freeze()


def set_up_django() -> None:
    """Call `django.setup` with the garbage collector off, because imported objects are never freed."""
    gc.disable()
    # Imported here so that `geniusfilter --version` does not load Django.
    import django

    django.setup()
    gc.freeze()
    gc.enable()


def call_with_django(target: str, *arguments: object) -> None:
    """Set up Django, then call `target`, given as "module:function"."""
    with configure_process():
        set_up_django()
        resolve_name(target)(*arguments)

"""The entry point of the `geniusfilter` command and of `manage.py`.

Django is imported inside functions, after the environment is configured and only if it is needed.
"""

import os
import sys

from geniusfilter import __version__
from geniusfilter.utils import bootstrap, environment


def main() -> None:
    command_name = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command_name == "demo":
        _isolate_demo()
    with bootstrap.configure_process():
        _run_command(command_name)


def _isolate_demo() -> None:
    """Keep the demo's pages and simulated visitors out of a real site's database and broker."""
    os.environ["GENIUSFILTER_DATA_DIR"] = str(environment.get_data_directory() / "demo")
    os.environ["GENIUSFILTER_DATABASE_URL"] = os.environ["GENIUSFILTER_BROKER_URL"] = ""


def _run_command(command_name: str) -> None:
    if command_name in ("version", "--version"):
        print(f"Genius Filter {__version__}")
        return
    bootstrap.set_up_django()
    from django.core.management import execute_from_command_line, get_commands

    from geniusfilter.operations import install

    if command_name in ("help", "--help", "-h") and len(sys.argv) <= 2:
        print(_format_usage())
        return
    # Our commands prepare the data directory and the secret key themselves. Django's assume that they exist.
    if get_commands().get(command_name, "geniusfilter") != "geniusfilter":
        install.prepare_data_directory()
    execute_from_command_line(["geniusfilter", *sys.argv[1:]])


def _format_usage() -> str:
    from django.core.management import get_commands, load_command_class

    names = sorted(name for name, app in get_commands().items() if app == "geniusfilter")
    rows = [f"  {name:<14}{load_command_class('geniusfilter', name).help}" for name in names]
    footer = (
        "`geniusfilter COMMAND --help` gives details. Django's commands, such as changepassword, work too."
    )
    return "\n".join(["Usage: geniusfilter COMMAND [OPTIONS]", "", *rows, "", footer])

from typing import Any

from django.core.management.base import CommandParser

from geniusfilter.management import base
from geniusfilter.operations import configuration
from geniusfilter.search.index import generations, manager, model_selection


class Command(base.ProductCommand):
    help = "Show or change a setting"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("key", nargs="?", help="such as preset, threshold, neighbours or exemplars")
        parser.add_argument("value", nargs="?", help="`auto` leaves a number to the preset")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, key: str | None, value: str | None, json: bool, **_: Any) -> None:
        name = key and configuration.get_field_name(key)
        if name and value is not None:
            configuration.set_value(name, value)
            if name == "embedding_model":
                self._apply_embedding_model()
        values = configuration.get_values()
        if json:
            self.write_json({name: values[name]} if name else values)
        elif name:
            self.stdout.write(_format_value(values[name]))
        else:
            for name, setting in values.items():
                self.stdout.write(f"{name:<20}{_format_value(setting)}".rstrip())

    def _apply_embedding_model(self) -> None:
        model_selection.clear_download_errors()
        with self.show_progress() as progress:
            manager.update_index(progress)
        if (manifest := generations.read_manifest()) and manifest.model.error:
            cause = model_selection.describe_missing_model(manifest.model)
            self.write_note(f"Search uses keywords only. {cause}")


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:g}"
    return "auto" if value is None else " ".join(str(value).splitlines())

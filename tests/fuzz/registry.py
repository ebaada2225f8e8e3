"""All fuzz targets by name."""

from tests.fuzz import document_targets, import_targets, input_targets, source_targets
from tests.fuzz.target import FuzzTarget

TARGETS = {
    value.name: value
    for module in (document_targets, import_targets, input_targets, source_targets)
    for value in vars(module).values()
    if isinstance(value, FuzzTarget)
}

"""Form fields, widgets and forms that several screens share."""

from typing import Any

from django import forms
from typing_extensions import override

from clustering.models.topics import MAX_NAME_LENGTH

# Far below the range of a 64-bit column, so that no id overflows in a query.
MAX_ID = 10**15


class IdField(forms.IntegerField):
    """A row id or a pseudo-topic. The panel's own controls submit it, so one message covers every error."""

    default_error_messages = dict.fromkeys(
        ("required", "invalid", "min_value", "max_value"), "It was not chosen. Choose it and try again."
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=-MAX_ID, max_value=MAX_ID, **kwargs)


class CompactNumberInput(forms.NumberInput):
    """Renders 60.0 as 60."""

    @override
    def format_value(self, value: object) -> str | None:
        return f"{value:g}" if isinstance(value, float) else super().format_value(value)


class NameForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH)

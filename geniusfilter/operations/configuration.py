"""Get and set the settings of the `config` command, with the validation of the admin panel."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from clustering.common.errors import UserError
from clustering.models import ClusteringSettings, Singleton
from geniusfilter.models import SiteSettings
from tracker.access_logs.models import LogSettings

_SETTINGS_MODELS: tuple[type[Singleton], ...] = (ClusteringSettings, SiteSettings, LogSettings)
# The model field names are the public keys of `config`.
FIELDS: dict[str, models.Field] = {
    field.name: field for model in _SETTINGS_MODELS for field in model._meta.fields if field.editable
}
_BOOLEAN_VALUES = {
    **dict.fromkeys(("true", "on", "yes", "1"), True),
    **dict.fromkeys(("false", "off", "no", "0"), False),
}


def get_values() -> dict[str, Any]:
    rows = [model.load() for model in _SETTINGS_MODELS]
    return {name: getattr(row, name) for row in rows for name in FIELDS if hasattr(row, name)}


def get_field_name(key: str) -> str:
    name = key.lower().replace("-", "_")
    if name not in FIELDS:
        raise UserError(f"There is no setting “{key}”. The settings are: {', '.join(FIELDS)}.")
    return name


def parse_value(name: str, text: str) -> Any:
    field, normalized_text = FIELDS[name], text.strip().lower()
    if text != text.encode(errors="replace").decode():
        raise UserError(f"The value for {name} is not valid text. Check the encoding of your terminal.")
    if isinstance(field, models.BooleanField):
        if normalized_text not in _BOOLEAN_VALUES:
            raise UserError(f"{name} must be on or off, not “{text}”.")
        return _BOOLEAN_VALUES[normalized_text]
    if field.null and normalized_text in ("", "auto", "none"):
        return None
    form_field: Any = field.formfield()
    try:
        return field.clean(form_field.clean(normalized_text if field.choices else text), None)
    except ValidationError as error:
        choices = " or ".join(value for value, _ in field.flatchoices)
        cause = f"Choose {choices}." if choices else " ".join(error.messages)
        raise UserError(f"{name} cannot be “{text}”. {cause}") from error


def set_value(name: str, text: str) -> None:
    row = next(model for model in _SETTINGS_MODELS if model is FIELDS[name].model).load()
    setattr(row, name, parse_value(name, text))
    row.save(update_fields=[name])


def get_clustering_settings(**overrides: str | None) -> ClusteringSettings:
    """Return the clustering settings with the non-null `overrides` applied, without saving them."""
    clustering_settings = ClusteringSettings.load()
    for name, text in overrides.items():
        if text is not None:
            setattr(clustering_settings, name, parse_value(name, text))
    return clustering_settings

"""The Jinja2 environment of the public site, whose templates are in `templates/jinja2`.

Django's template engine takes longer to render a results page than the search takes to run.

Jinja2 evaluates a filter on a constant when it compiles the template, so `"home"|url` and `"a.css"|static`
cost nothing per request. This relies on a process having one script prefix. The language differs between
requests, so a filter whose result depends on it must not be applied to a constant.

`makemessages` extracts `_("text")` only at the start of a `{{ }}` expression or inside a `{% %}` tag, on one
line. It extracts no plural forms, so views call `ngettext`. A translation is escaped unless it is marked
`|safe`, after which `|format` escapes its arguments.
"""

from typing import Any

from django.contrib.humanize.templatetags.humanize import intcomma
from django.template.defaultfilters import truncatechars
from django.templatetags.static import static
from django.urls import reverse
from django.utils import translation
from jinja2 import Environment, StrictUndefined

from geniusfilter.web.language import is_model_translated


def create_environment(**options: Any) -> Environment:
    """Create the environment from the `options` of Django's Jinja2 backend, which enable autoescaping."""
    options |= {"undefined": StrictUndefined, "trim_blocks": True}
    environment = Environment(**options)
    environment.globals.update(
        _=translation.gettext,
        get_language=translation.get_language,
        is_right_to_left=translation.get_language_bidi,
        is_model_translated=is_model_translated,
    )
    environment.filters.update(
        static=static,
        url=reverse,
        intcomma=intcomma,
        truncatechars=truncatechars,
    )
    return environment

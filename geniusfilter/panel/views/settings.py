"""The site settings screen, with the embedding snippets."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from geniusfilter.models import SiteSettings
from geniusfilter.panel.models import SETTINGS
from geniusfilter.panel.views.base import get_post_data, get_site_origin, render_screen, require_panel_access

SiteSettingsForm = forms.modelform_factory(
    SiteSettings, exclude=(), widgets={"embed_origins": forms.Textarea({"rows": 2})}
)


@require_panel_access(SETTINGS)
def show_settings(request: HttpRequest) -> HttpResponse:
    form = SiteSettingsForm(get_post_data(request), instance=SiteSettings.load())
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect("panel:settings")
    return render_screen(
        request, "panel/settings.html", "Settings", form=form, origin=get_site_origin(request)
    )

"""Settings for django-unfold. Read before Django starts, so it imports no models."""

from django.templatetags.static import static
from django.urls import reverse

UNFOLD = {
    "SITE_TITLE": "Genius Filter",
    "SITE_HEADER": "Genius Filter",
    "SITE_SYMBOL": "auto_stories",
    "SITE_URL": lambda request: reverse("home"),
    "SITE_FAVICONS": [{"rel": "icon", "href": lambda request: static("site/icon.svg")}],
    "STYLES": [lambda request: static("panel/panel.css")],
    "SCRIPTS": [lambda request: static("site/session.js")],
    "COLORS": {
        "primary": {
            "50": "#eff8f5",
            "100": "#d9eee7",
            "200": "#b3dfd1",
            "300": "#8ed0bd",
            "400": "#62b8a0",
            "500": "#45a68c",
            "600": "#24725f",
            "700": "#1a574b",
            "800": "#17473e",
            "900": "#133a33",
            "950": "#0b231f",
        }
    },
    "SIDEBAR": {"navigation": "geniusfilter.panel.navigation.build_sidebar"},
}

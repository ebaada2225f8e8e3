"""Builds the sidebar, in the format of Unfold's `SIDEBAR` setting."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from geniusfilter.panel import changes
from geniusfilter.panel.views.base import has_permission

# Each link is a title, a Material Symbols icon and a URL name.
SCREEN_LINKS = {
    "": [("Today", "sunny", "panel:today")],
    "What readers tell you": [
        ("Review", "fact_check", "panel:review"),
        ("Failed searches", "search_off", "panel:failed_searches"),
        ("Is it working?", "monitoring", "panel:trial"),
        ("Logs and intents", "timeline", "panel:logs"),
    ],
    "Collection": [
        ("Sources", "cloud_download", "panel:sources"),
        ("Topics", "account_tree", "panel:topics"),
        ("Map", "scatter_plot", "panel:map"),
        ("Search results", "manage_search", "panel:results"),
        ("Page inspector", "find_in_page", "panel:inspector"),
    ],
    "Behind the scenes": [
        ("Tuning", "tune", "panel:tuning"),
        ("Runs", "history", "panel:runs"),
        ("Settings", "settings", "panel:settings"),
    ],
}
ACCOUNT_LINKS = [
    ("Users", "person", "admin:auth_user_changelist"),
    ("Groups", "group", "admin:auth_group_changelist"),
]


def build_sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    groups = SCREEN_LINKS if has_permission(request) else {}
    if request.user.is_superuser:
        groups = groups | {"Accounts": ACCOUNT_LINKS}
    return [
        {"title": title, "items": [_build_item(*link) for link in links]} for title, links in groups.items()
    ]


def _build_item(title: str, icon: str, url_name: str) -> dict[str, Any]:
    badge = len(changes.get_changes_to_review()) if url_name == "panel:review" else 0
    return {
        "title": title,
        "icon": icon,
        "link": reverse(url_name),
        "badge": badge,
        "badge_variant": "primary",
    }

"""Validation of users and groups: a superuser always remains, and every permission takes effect."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.contrib.auth.models import User
from typing_extensions import override
from unfold.forms import UserChangeForm

# A user needs all of them to manage accounts in the panel.
SUPERUSER_FLAGS = ("is_active", "is_staff", "is_superuser")


def removes_last_superuser(user_ids: Collection[int]) -> bool:
    """Return True if `user_ids` includes every active superuser.

    Must run in a transaction: the row locks stop two superusers from removing each other concurrently.
    """
    superusers = User.objects.filter(**dict.fromkeys(SUPERUSER_FLAGS, True)).order_by("pk")
    superuser_ids = set(superusers.select_for_update().values_list("pk", flat=True))
    return bool(superuser_ids) and superuser_ids.issubset(user_ids)


class UserForm(UserChangeForm):
    @override
    def clean(self) -> dict[str, Any]:
        super().clean()
        cleared_flags = [flag for flag in SUPERUSER_FLAGS if not self.cleaned_data.get(flag)]
        if cleared_flags and removes_last_superuser([self.instance.pk]):
            for flag in cleared_flags:
                self.add_error(
                    flag, "This is the only active superuser. Make another user a superuser first."
                )
        elif self.cleaned_data["is_active"] and not self.cleaned_data["is_staff"] and self._has_permissions():
            self.add_error(
                "is_staff",
                "Permissions work only with staff status. Tick it, or clear superuser status, "
                "the permissions and the groups that give any.",
            )
        return self.cleaned_data

    def _has_permissions(self) -> bool:
        values = self.cleaned_data
        return bool(
            values["is_superuser"]
            or values.get("user_permissions")
            or any(group.permissions.exists() for group in values.get("groups", ()))
        )


class GroupForm(forms.ModelForm):
    def clean_permissions(self) -> Any:
        permissions = self.cleaned_data["permissions"]
        if self.instance.pk and set(permissions) - set(self.instance.permissions.all()):
            members = self.instance.user_set.filter(is_active=True, is_staff=False).order_by("username")
            if usernames := ", ".join(members.values_list("username", flat=True)):
                raise forms.ValidationError(
                    f"Permissions work only with staff status, which these members lack: {usernames}. "
                    "Give them staff status, or remove them from the group."
                )
        return permissions

"""Django's admin site: login, users and groups. The other screens are in `views`."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import admin as auth
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from typing_extensions import override
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserCreationForm
from unfold.sites import UnfoldAdminSite
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget as Checkboxes

from clustering.common.errors import UserError
from geniusfilter.accounts.forms import GroupForm, UserForm, removes_last_superuser


class PermissionsField(forms.ModelMultipleChoiceField):
    @override
    def label_from_instance(self, permission: Permission) -> str:
        return permission.name


class AccountAdmin(ModelAdmin):
    """For superusers only: a user who may edit accounts could make themselves a superuser."""

    def _is_superuser(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_module_permission = has_view_permission = has_add_permission = _is_superuser
    has_change_permission = has_delete_permission = _is_superuser

    @override
    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.related_model is Group:
            return db_field.formfield(widget=Checkboxes, help_text="")
        panel_permissions = Permission.objects.filter(content_type__app_label="panel").order_by("id")
        return PermissionsField(panel_permissions, widget=Checkboxes, required=False, label="Permissions")


class UserAdmin(AccountAdmin, auth.UserAdmin):
    form = UserForm
    add_form = UserCreationForm
    # Unfold's `add_fieldsets` is empty, and precedes Django's in the MRO.
    add_fieldsets = ((None, {"fields": ("username", "password1", "password2")}),)
    # Without the class, the permission labels make a fieldset wider than a phone's viewport.
    fieldsets = [
        (name, {**options, "classes": ["min-w-0"]}) for name, options in auth.UserAdmin.fieldsets or ()
    ]
    change_password_form = AdminPasswordChangeForm
    list_display = ("username", "first_name", "last_name", "is_active", "is_staff", "is_superuser")

    @override
    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django calls this before it confirms or performs a single or a bulk deletion."""
        if removes_last_superuser([user.pk for user in objs]):
            raise UserError(
                "Nobody was deleted: no active superuser would remain. Make another user a superuser first."
            )
        return super().get_deleted_objects(objs, request)

    @override
    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _handle_user_error(super().delete_view, request, *args, **kwargs)

    @override
    def response_action(self, request: HttpRequest, queryset: Any) -> HttpResponse:
        return _handle_user_error(super().response_action, request, queryset)


def _handle_user_error(
    view: Callable[..., Any], request: HttpRequest, *args: Any, **kwargs: Any
) -> HttpResponse:
    """Run `view` in a transaction. On `UserError`, redirect to the user list with its message."""
    try:
        with transaction.atomic():
            return view(request, *args, **kwargs)
    except UserError as error:
        messages.error(request, str(error))
        return redirect("admin:auth_user_changelist")


class GroupAdmin(AccountAdmin, auth.GroupAdmin):
    form = GroupForm


site = UnfoldAdminSite()
site.register(User, UserAdmin)
site.register(Group, GroupAdmin)

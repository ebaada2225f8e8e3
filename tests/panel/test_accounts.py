import io

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from tests.panel.support import get_text

SUPERUSER_FLAGS = {"is_active": "on", "is_staff": "on", "is_superuser": "on"}
NEW_PASSWORD = "a longer phrase"


@pytest.fixture
def member(db):
    return User.objects.create_user("member", password="open sesame")


@pytest.fixture
def permission(db):
    return Permission.objects.get(codename="curate")


def save_user(client, user, **fields):
    data = {"username": user.username, "date_joined_0": "2020-01-01", "date_joined_1": "12:00", **fields}
    return client.post(reverse("admin:auth_user_change", args=[user.pk]), data)


def delete_user(client, user):
    return client.post(reverse("admin:auth_user_delete", args=[user.pk]), {"post": "yes"}, follow=True)


def delete_selected_users(client, *users):
    data = {"action": "delete_selected", "_selected_action": [user.pk for user in users], "post": "yes"}
    return client.post(reverse("admin:auth_user_changelist"), data, follow=True)


def get_login_status(username, password):
    return Client().post(reverse("login"), {"username": username, "password": password}).status_code


def lock_out(username, settings):
    for _ in range(settings.AXES_FAILURE_LIMIT):
        get_login_status(username, "wrong")


@pytest.mark.parametrize("cleared_flag", SUPERUSER_FLAGS)
def test_the_last_active_superuser_keeps_every_flag(admin_client, admin_user, cleared_flag):
    User.objects.create_superuser("inactive", is_active=False)
    User.objects.create_user("not-staff", is_superuser=True)
    flags = {name: value for name, value in SUPERUSER_FLAGS.items() if name != cleared_flag}
    assert "only active superuser" in get_text(save_user(admin_client, admin_user, **flags))
    admin_user.refresh_from_db()
    assert getattr(admin_user, cleared_flag)


def test_the_last_superuser_can_edit_other_fields(admin_client, admin_user):
    save_user(admin_client, admin_user, first_name="Head", **SUPERUSER_FLAGS)
    assert User.objects.get().first_name == "Head"


def test_a_superuser_can_be_demoted_if_another_remains(admin_client, admin_user):
    User.objects.create_superuser("second")
    save_user(admin_client, admin_user, is_active="on")
    assert User.objects.get(is_superuser=True).username == "second"


@pytest.mark.parametrize("delete", [delete_user, delete_selected_users])
def test_a_superuser_can_be_deleted_only_if_another_remains(admin_client, admin_user, delete):
    delete(admin_client, User.objects.create_superuser("second"))
    assert "no active superuser" in get_text(delete(admin_client, admin_user))
    assert User.objects.get() == admin_user


def test_a_bulk_deletion_of_all_superusers_deletes_nobody(admin_client, admin_user, member):
    response = delete_selected_users(
        admin_client, admin_user, member, User.objects.create_superuser("second")
    )
    assert "no active superuser" in get_text(response)
    assert User.objects.count() == 3


@pytest.mark.parametrize("field", ["user_permissions", "groups", "is_superuser"])
def test_permissions_require_staff_status(admin_client, member, permission, field):
    group = Group.objects.create(name="Librarians")
    group.permissions.add(permission)
    value = {"user_permissions": permission.pk, "groups": group.pk, "is_superuser": "on"}[field]
    fields = {"is_active": "on", field: value}
    assert "only with staff status" in get_text(save_user(admin_client, member, **fields))
    assert not User.objects.get(pk=member.pk).has_perm("panel.curate")
    save_user(admin_client, member, is_staff="on", **fields)
    assert User.objects.get(pk=member.pk).has_perm("panel.curate")


def test_a_group_gains_permissions_only_if_its_members_are_staff(admin_client, member, permission):
    group = Group.objects.create(name="Librarians")
    save_user(admin_client, member, is_active="on", groups=group.pk)
    url = reverse("admin:auth_group_change", args=[group.pk])
    data = {"name": group.name, "permissions": permission.pk}
    assert "these members lack: member." in get_text(admin_client.post(url, data))
    assert not group.permissions.exists()
    User.objects.update(is_staff=True)
    admin_client.post(url, data)
    assert group.permissions.get() == permission


def test_a_password_reset_in_the_panel_ends_only_that_lockout(admin_client, member, settings):
    lock_out("member", settings)
    lock_out("admin", settings)
    save_user(admin_client, member, is_active="on", first_name="Renamed")
    assert get_login_status("member", "open sesame") == 429
    data = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    admin_client.post(reverse("admin:auth_user_password_change", args=[member.pk]), data)
    assert get_login_status("member", NEW_PASSWORD) == 302
    assert get_login_status("admin", "password") == 429


def test_changepassword_ends_a_lockout(member, settings, monkeypatch):
    lock_out("member", settings)
    monkeypatch.setattr("getpass.getpass", lambda prompt: NEW_PASSWORD)
    call_command("changepassword", "member", stdout=io.StringIO())
    assert get_login_status("member", NEW_PASSWORD) == 302

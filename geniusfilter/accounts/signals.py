"""Account signal receivers. They apply to the panel, the public site and Django's commands alike."""

from typing import Any

from axes.utils import reset as reset_failed_logins
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_out
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.http import HttpRequest
from django.middleware.csrf import rotate_token


@receiver(pre_save, sender=User)
def reset_lockout_on_password_change(instance: User, **_: Any) -> None:
    """Clear the failed logins of `instance.username` if its password hash is new."""
    # With an empty username, django-axes would clear the failed logins of every user.
    if instance.username and not User.objects.filter(pk=instance.pk, password=instance.password).exists():
        reset_failed_logins(username=instance.username)


@receiver(user_logged_out)
def renew_csrf_token_on_logout(request: HttpRequest, **_: Any) -> None:
    """Django rotates it on login only. `static/site/session.js` detects the logout by this change."""
    rotate_token(request)

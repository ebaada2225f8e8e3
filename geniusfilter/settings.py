"""Django settings. Everything configurable comes from the GENIUSFILTER_* environment variables."""

from pathlib import Path

from geniusfilter.panel.theme import UNFOLD as UNFOLD
from geniusfilter.utils import environment

DATA_DIR = environment.get_data_directory()
BROKER_URL = environment.get_url_variable("BROKER_URL")
SECRET_KEY = environment.get_secret_key()
DATABASES = {"default": environment.get_database_settings()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DEBUG = False

_public_url = environment.get_public_url()
# Scheme and host only; if empty, each request's own scheme and host are used.
PUBLIC_ORIGIN = f"{_public_url.scheme}://{_public_url.netloc}" if _public_url.netloc else ""
FORCE_SCRIPT_NAME = _public_url.path or None
OCR_LANGUAGES = environment.get_variable("OCR_LANGUAGES")
TRUSTED_PROXIES = environment.get_trusted_proxies()
# Other Host headers are rejected, which prevents DNS rebinding.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _public_url.hostname:
    ALLOWED_HOSTS.append(f"[{_public_url.hostname}]" if ":" in _public_url.hostname else _public_url.hostname)
CSRF_TRUSTED_ORIGINS = [PUBLIC_ORIGIN] if PUBLIC_ORIGIN else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _public_url.scheme == "https"
SECURE_HSTS_SECONDS = 86_400 if SECURE_SSL_REDIRECT else 0
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{_public_url.path}/"

INSTALLED_APPS = [
    "geniusfilter",
    "geniusfilter.accounts",
    "geniusfilter.ingest",
    "geniusfilter.search",
    "geniusfilter.panel",
    "tracker",
    "tracker.access_logs",
    "clustering",
    "unfold.apps.BasicAppConfig",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "geniusfilter.web.language.LanguageMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "geniusfilter.middleware.LoginOnlyMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "geniusfilter.urls"

# A wheel carries locale/, static/ and templates/ inside the package; a checkout has them beside it.
_package_directory = Path(__file__).resolve().parent
_assets_directory = (
    _package_directory if (_package_directory / "templates").is_dir() else _package_directory.parent
)
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets_directory / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    },
    # The public site, including its error pages.
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [_assets_directory / "templates" / "jinja2"],
        "OPTIONS": {"environment": "geniusfilter.web.jinja.create_environment"},
    },
]
STATIC_URL = f"{_public_url.path}/static/"
STATICFILES_DIRS = [_assets_directory / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 600

LANGUAGE_CODE = environment.get_variable("LANGUAGE") or "en"
LOCALE_PATHS = [DATA_DIR / "locale", _assets_directory / "locale"]
LANGUAGES = [(code, code) for code in environment.get_languages(LOCALE_PATHS)]
TIME_ZONE = "UTC"

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# Count failed logins by username: IP addresses are never stored, and a whole school may share one.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_CLIENT_IP_CALLABLE = "geniusfilter.accounts.lockout.get_no_ip_address"
AXES_LOCKOUT_TEMPLATE = "site/locked.html"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False
SILENCED_SYSTEM_CHECKS = [
    # Recommends lockout by IP address.
    "axes.W006",
    # Recommend HSTS for subdomains and HSTS preloading, which the domain's owner must decide.
    "security.W005",
    "security.W021",
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {"TITLE": "Genius Filter", "VERSION": "1", "SERVE_INCLUDE_SCHEMA": False}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "geniusfilter.utils.terminal.EscapingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "filters": {"disallowed_host": {"()": "geniusfilter.utils.errors.DisallowedHostFilter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Warnings from django and axes contain requested URLs and usernames.
        "django": {"handlers": [], "level": "ERROR"},
        "django.security.DisallowedHost": {"filters": ["disallowed_host"]},
        "axes": {"level": "ERROR"},
        "geniusfilter.jobs": {"level": "INFO"},
    },
}

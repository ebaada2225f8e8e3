"""The product's settings, kept away from any real data. GENIUSFILTER_DATABASE_URL picks the database."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="geniusfilter-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
# The tests of the default models read this cache. Child processes inherit the variable.
os.environ.setdefault("TEST_MODEL_CACHE", os.environ.get("HF_HUB_CACHE", "~/.cache/huggingface/hub"))
os.environ.update(
    GENIUSFILTER_DATA_DIR=_folder,
    GENIUSFILTER_SECRET_KEY="for tests only",
    GENIUSFILTER_BROKER_URL="",
    GENIUSFILTER_PUBLIC_URL="",
    # Tests never download a model, and find none unless they set `embedding_model` to a directory.
    HF_HUB_OFFLINE="1",
    HF_HUB_CACHE=f"{_folder}/models",
    # Playwright's blocking API keeps an event loop running, which Django mistakes for async code.
    DJANGO_ALLOW_ASYNC_UNSAFE="true",
)

from geniusfilter.settings import *  # noqa: E402, F403
from geniusfilter.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, not memory: the live server's threads need connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Finds static files on demand, rather than listing them all for every test client.
WHITENOISE_AUTOREFRESH = True

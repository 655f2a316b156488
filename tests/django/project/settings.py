"""A project with awkward models. The environment chooses its database and its store."""

import json
import os

SECRET_KEY = "test"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "Asia/Tokyo"
AUTH_USER_MODEL = "shop.Member"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "alsoliked.django",
    "shop",
]
MIGRATION_MODULES = json.loads(os.environ.get("MIGRATION_MODULES", "{}"))
DATABASES = json.loads(os.environ["DATABASES"])
MODELS = "Book Movie Tag Price Slot Blob Edition Cover Member Draft Novel"
ALSOLIKED = {
    "MODELS": [f"shop.{name}" for name in MODELS.split()],
    **json.loads(os.environ.get("ALSOLIKED", "{}")),
}

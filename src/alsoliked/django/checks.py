"""System checks of the ALSOLIKED setting. None of them opens a database."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core import checks

from alsoliked.django.backends.database import check_database
from alsoliked.django.conf import Conf, SettingsError, conf
from alsoliked.django.options import wanted_settings


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    try:
        current = conf()
    except SettingsError as error:
        return [checks.Error(str(error), id=f"alsoliked.{error.code}")]
    problems = list(_clashes(current))
    for check in (check_database, wanted_settings):
        try:
            check(current)
        except SettingsError as error:
            problems.append(checks.Error(str(error), id=f"alsoliked.{error.code}"))
    return problems


def _clashes(current: Conf) -> Iterator[checks.CheckMessage]:
    listed = (current.users.model, *(registration.model for registration in current.registry))
    for model in apps.get_models():
        if issubclass(model, listed) and hasattr(model, current.attribute):
            yield checks.Error(
                f'{model._meta.label} has a "{current.attribute}" of its own, and lists put '
                "each object's score and reason under that name.",
                hint='Choose another with ALSOLIKED["ATTRIBUTE"].',
                obj=model,
                id="alsoliked.E005",
            )

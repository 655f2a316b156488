"""The ALSOLIKED setting, checked once and without loading the engine."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model

from alsoliked.django.registry import Registration, Registry, concrete
from alsoliked.errors import AlsolikedError, InputError, suggestion
from alsoliked.live.db.address import Address, table_prefix

EXAMPLE = 'ALSOLIKED = {"MODELS": ["library.Book"]}'
DEFAULTS: dict[str, Any] = {
    "MODELS": None,
    "OPTIONS": None,
    "DATABASE": DEFAULT_DB_ALIAS,
    "URL": None,
    "NAMESPACE": None,
    "AUTO_REFRESH": True,
    "ATTRIBUTE": "recommendation",
}


class SettingsError(AlsolikedError, ImproperlyConfigured):
    """`code` is the id of the system check that reports it."""

    def __init__(self, message: str, code: str = "E001") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Conf:
    registry: Registry
    users: Registration
    options: Mapping[str, Any] | None
    database: str
    url: str | PathLike[str] | None
    namespace: str | None
    auto_refresh: bool
    attribute: str


@functools.cache
def conf() -> Conf:
    given = getattr(settings, "ALSOLIKED", None)
    if not isinstance(given, Mapping):
        raise SettingsError(f"The setting ALSOLIKED must be a dict, such as {EXAMPLE}.")
    for name in given:
        if name not in DEFAULTS:
            hint = f'Did you mean "{upper}"?' if (upper := str(name).upper()) in DEFAULTS else ""
            hint = hint or f"Choose from: {', '.join(DEFAULTS)}."
            raise SettingsError(f'ALSOLIKED has no key "{name}". {hint}')
    values = {**DEFAULTS, **given}
    _check_plain_values(values)
    return Conf(
        Registry(_prefixes(values["MODELS"])),
        Registration(get_user_model(), "user"),
        values["OPTIONS"],
        values["DATABASE"],
        values["URL"] or None,
        values["NAMESPACE"],
        values["AUTO_REFRESH"],
        values["ATTRIBUTE"],
    )


def _check_plain_values(values: Mapping[str, Any]) -> None:
    for name, types, wanted in (
        ("OPTIONS", Mapping | None, "a dict"),
        ("DATABASE", str, "a key of DATABASES"),
        ("URL", str | PathLike | None, "a file name or a postgresql:// URL"),
        ("AUTO_REFRESH", bool, "True or False"),
        ("ATTRIBUTE", str, "a name"),
    ):
        if not isinstance(values[name], types):
            raise SettingsError(f'ALSOLIKED["{name}"] must be {wanted}.')
    if not values["ATTRIBUTE"].isidentifier():
        raise SettingsError('ALSOLIKED["ATTRIBUTE"] must be a Python name.')
    if (alias := values["DATABASE"]) not in {DEFAULT_DB_ALIAS, *settings.DATABASES}:
        hint = suggestion(alias, settings.DATABASES)
        raise SettingsError(f'ALSOLIKED["DATABASE"]: DATABASES has no "{alias}". {hint}', "E003")
    try:
        table_prefix(values["NAMESPACE"])
        if values["URL"]:
            Address.of(values["URL"])
    except InputError as error:
        raise SettingsError(f"ALSOLIKED: {error}", "E003") from None


def _prefixes(given: object) -> dict[type[Model], str]:
    """Each model, with the name that its objects have in the store."""
    if not (given and isinstance(given, list | tuple | set | Mapping)):
        raise SettingsError(f'ALSOLIKED["MODELS"] must list your models, as in {EXAMPLE}.', "E002")
    prefixes: dict[type[Model], str] = {}
    for label in given:
        model = concrete(_model(label))
        name = given[label] if isinstance(given, Mapping) else model._meta.label_lower
        if not (isinstance(name, str) and name.replace(".", "_").isidentifier()):
            raise SettingsError(
                f'ALSOLIKED["MODELS"]: the stored name of {label} must be like "library.book".',
                "E002",
            )
        prefixes[model] = name.lower()
    if len(set(prefixes.values())) < len(prefixes):
        raise SettingsError('ALSOLIKED["MODELS"] gives two models one stored name.', "E002")
    return prefixes


def _model(label: object) -> type[Model]:
    if not isinstance(label, str):
        raise SettingsError(f'ALSOLIKED["MODELS"] takes labels, as in {EXAMPLE}.', "E002")
    try:
        model: type[Model] = apps.get_model(label)
    except (LookupError, ValueError):
        hint = suggestion(label, [model._meta.label for model in apps.get_models()])
        raise SettingsError(
            f'ALSOLIKED["MODELS"]: "{label}" is not an installed model. {hint}', "E002"
        ) from None
    if model._meta.swapped:
        raise SettingsError(
            f'ALSOLIKED["MODELS"]: {label} is swapped out. List {model._meta.swapped}.', "E002"
        )
    return model

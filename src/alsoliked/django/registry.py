"""The way between model instances and the store's ids, which are like `library.book:7`."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from decimal import Context, Decimal
from types import SimpleNamespace
from typing import Any, Self
from urllib.parse import quote, unquote

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Model

from alsoliked.errors import InputError

# The store trims an id and composes its accents, which could make two keys one.
_FRAGILE = re.compile(r"[%,\0]|\s\Z")
_EXACT = Context(prec=1000)


class UnregisteredModelError(InputError):
    """An object, model or queryset whose model is not in ALSOLIKED["MODELS"]."""


class UnsavedObjectError(InputError):
    """A user or an object that is not in the database."""

    @classmethod
    def of(cls, instance: Model) -> Self:
        return cls(f"This {instance._meta.label} is unsaved or deleted. Save it first.")


class Registration:
    """A model and the ids of its objects, which its proxies and children share."""

    def __init__(self, model: type[Model], name: str) -> None:
        self.model, self.prefix = model, f"{name}:"
        pk = model._meta.pk
        self.attname = pk.attname
        self._is_composite = isinstance(pk, models.CompositePrimaryKey)
        self._parts = [_plain_field(field) for field in model._meta.pk_fields]
        usual = type(self._parts[0]).to_python is models.IntegerField.to_python
        self._is_integer = usual and not self._is_composite

    def key(self, instance: Model) -> str:
        pk = getattr(instance, self.attname)
        if instance._state.adding or pk is None or (self._is_composite and None in pk):
            raise UnsavedObjectError.of(instance)
        return self.key_of(pk)

    def key_of(self, pk: Any) -> str:
        if self._is_integer and type(pk) is int:
            return f"{self.prefix}{pk}"
        return self.prefix + ",".join(map(_text, self._parts, pk if self._is_composite else [pk]))

    def pks(self, keys: list[str]) -> list[Any]:
        """Without any that this table could not have, as after a change of its key's type."""
        start, pks = len(self.prefix), []
        for key in keys:
            try:
                pks.append(int(key[start:]) if self._is_integer else self._parsed(key[start:]))
            except (ValueError, ValidationError):
                continue
        return pks

    def _parsed(self, text: str) -> Any:
        pieces = zip(self._parts, text.split(","), strict=True)
        values = tuple(field.to_python(unquote(piece)) for field, piece in pieces)
        return values if self._is_composite else values[0]


def _plain_field(field: Any) -> Any:
    return _plain_field(field.target_field) if field.is_relation else field


def _text(field: Any, value: Any) -> str:
    """One spelling for a key, whether it was just typed or has come back from the database."""
    value = field.to_python(value)
    if isinstance(value, Decimal):
        value = format(value.normalize(_EXACT), "f")
    elif isinstance(value, datetime) and value.tzinfo is not None:
        value = value.astimezone(UTC)
    text = str(field.value_to_string(SimpleNamespace(**{field.attname: value})))
    if not unicodedata.is_normalized("NFC", text):
        return quote(text, safe="")
    return _FRAGILE.sub(lambda match: quote(match[0]), text)


def concrete(model: type[Model]) -> type[Model]:
    """The model that a proxy stands for, or else the model itself."""
    return model._meta.concrete_model or model


class Registry:
    """The registered models."""

    def __init__(self, names: Mapping[type[Model], str]) -> None:
        # A child's row is also its parent's, and one row must be one item.
        self._registrations = [
            Registration(model, name)
            for model, name in names.items()
            if not any(parent in names for parent in model._meta.get_parent_list())
        ]
        self._by_model = {registration.model: registration for registration in self._registrations}

    def __iter__(self) -> Iterator[Registration]:
        return iter(self._registrations)

    def of(self, model: type[Model]) -> Registration:
        if (registration := self._by_model.get(model)) is not None:
            return registration
        for registration in self._registrations:
            if issubclass(model, registration.model):
                return registration
        label = model._meta.label
        raise UnregisteredModelError(
            f'{label} is not registered. Add "{label}" to ALSOLIKED["MODELS"] in your settings.'
        )

    def key(self, instance: object) -> str:
        if not isinstance(instance, Model):
            what = "the model itself" if isinstance(instance, type) else type(instance).__name__
            raise InputError(f"Give a saved model instance, not {what}.")
        # `__class__` sees through a lazy object such as `request.user`.
        return self.of(instance.__class__).key(instance)

"""`filter(pk__in=...)` on a plain model, without building the query each time.

Django spends longer building that query than the database spends on it, and longer than ranking.
"""

from collections.abc import Iterable
from typing import Any

from django.db import connections, router
from django.db.models import Field, Manager, Model, QuerySet

MOST_KEYS = 100

_statements: dict[tuple[type[Model], str, int], str | None] = {}


def is_plain(manager: "Manager[Any]") -> bool:
    """Whether it gives every row, always in the same way."""
    kind = type(manager)
    return (
        kind.get_queryset is Manager.get_queryset
        and kind.all is Manager.all
        and kind.filter is Manager.filter
        and manager._queryset_class is QuerySet  # type: ignore[attr-defined]
        and not manager.model._meta.is_composite_pk
    )


def fetch(manager: "Manager[Any]", pks: list[Any]) -> Iterable[Any] | None:
    """The rows with these keys, or None if it takes the ORM to ask for them."""
    if not 0 < len(pks) <= MOST_KEYS:
        return None
    model = manager.model
    alias = manager._db or router.db_for_read(model)
    connection, prepare = connections[alias], model._meta.pk.get_db_prep_value
    parameters = [prepare(pk, connection) for pk in pks]
    if (shape := (model, alias, len(pks))) not in _statements:
        query = manager.filter(pk__in=pks).order_by().query
        statement, own = query.get_compiler(alias).as_sql()
        is_exact = list(own) == parameters and _has_plain_columns(model)
        _statements[shape] = statement if is_exact else None
    if (kept := _statements[shape]) is None:
        return None
    return manager.raw(kept, parameters, using=alias).iterator()


def _has_plain_columns(model: type[Model]) -> bool:
    """A raw query finds fields by their columns' names, which an expression would lose."""
    fields = model._meta.concrete_fields
    is_bare = all(type(field).select_format is Field.select_format for field in fields)
    return is_bare and len({field.column for field in fields}) == len(fields)

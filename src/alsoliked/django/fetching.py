"""`filter(pk__in=...)` on a plain manager, compiled only the first time.

Django takes longer to build that query than we take to rank. The speed ratios in docs/django.md
depend on this module: without it a top-10 on SQLite takes twice as long. It uses the ORM's
undocumented compiler, and if that changes it leaves the query to the ORM.
"""

from typing import Any, NamedTuple

from django.db import connections
from django.db.models import AutoField, BigAutoField, Manager, Model, QuerySet

MOST_KEYS = 100


class _Compiled(NamedTuple):
    statement: str
    query: Any
    columns: list[Any]
    names: list[str]
    converts: bool


_compiled: dict[tuple[type[Model], str, int], _Compiled | None] = {}


def is_plain(manager: "Manager[Any]") -> bool:
    """Whether it gives every object, always in the same way."""
    own = type(manager)
    return (
        own.get_queryset is Manager.get_queryset
        and own.all is Manager.all
        and own.filter is Manager.filter
        and getattr(manager, "_queryset_class", None) is QuerySet
        and not manager.model._meta.is_composite_pk
    )


def fetch(manager: "Manager[Any]", pks: list[Any]) -> list[Any] | None:
    """The objects with these keys, or None if it takes the ORM to ask for them."""
    if not 0 < len(pks) <= MOST_KEYS:
        return None
    model, alias = manager.model, manager.db
    connection, field, shape = connections[alias], model._meta.pk, (model, alias, len(pks))
    is_usual = type(field) in (AutoField, BigAutoField)
    parameters = pks if is_usual else [field.get_db_prep_value(pk, connection) for pk in pks]
    try:
        if shape not in _compiled:
            _compiled[shape] = _compile(manager.filter(pk__in=pks), alias, parameters)
        if (compiled := _compiled[shape]) is None:
            return None
        with connection.cursor() as cursor:
            cursor.execute(compiled.statement, parameters)
            rows = cursor.fetchall()
        if compiled.converts:
            compiler = compiled.query.get_compiler(connection=connection)
            rows = list(compiler.apply_converters(rows, compiler.get_converters(compiled.columns)))
    except (AttributeError, TypeError):
        _compiled[shape] = None
        return None
    return [model.from_db(alias, compiled.names, row) for row in rows]


def _compile(queryset: "QuerySet[Any]", alias: str, parameters: list[Any]) -> _Compiled | None:
    """None unless the keys are its only parameters, so that it will serve for any others."""
    query = queryset.order_by().query
    compiler = query.get_compiler(alias)
    statement, own = compiler.as_sql()
    if list(own) != parameters:
        return None
    columns: list[Any] = [column for column, *_ in compiler.select or ()]
    names = [column.target.attname for column in columns]
    return _Compiled(statement, query, columns, names, bool(compiler.get_converters(columns)))

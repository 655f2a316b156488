"""`filter(pk__in=...)`, with less building: on a plain model, only the first time.

Django spends longer building that query than the database spends on it, and longer than ranking.
"""

from typing import Any, NamedTuple

from django.db import connections, router
from django.db.models import Manager, Model, QuerySet
from django.db.models.expressions import RawSQL

MOST_KEYS = 100


class _Compiled(NamedTuple):
    statement: str
    query: Any
    columns: list[Any]
    names: list[str]


_compiled: dict[tuple[type[Model], str, int], _Compiled | None] = {}


def is_plain(manager: "Manager[Any]") -> bool:
    """Whether it gives every row, always in the same way."""
    kind = type(manager)
    return (
        kind.get_queryset is Manager.get_queryset
        and kind.all is Manager.all
        and kind.filter is Manager.filter
        and manager._queryset_class is QuerySet
        and not manager.model._meta.is_composite_pk
    )


def with_keys(source: "Manager[Any] | QuerySet[Any]", field: str, pks: list[Any]) -> Any:
    """The keys go as plain parameters, since the ORM would examine each as an expression."""
    connection, meta = connections[source.db], source.model._meta
    listed: Any = pks
    if not (meta.is_composite_pk or connection.ops.max_in_list_size()):
        parameters = [meta.pk.get_db_prep_value(pk, connection) for pk in pks]
        listed = RawSQL(", ".join(["%s"] * len(pks)), parameters)
    return source.filter(**{f"{field}__in": listed})


def fetch(manager: "Manager[Any]", pks: list[Any]) -> list[Any] | None:
    """The rows with these keys, or None if it takes the ORM to ask for them."""
    if not 0 < len(pks) <= MOST_KEYS:
        return None
    model = manager.model
    alias = manager._db or router.db_for_read(model)
    connection, prepare = connections[alias], model._meta.pk.get_db_prep_value
    parameters = [prepare(pk, connection) for pk in pks]
    if (shape := (model, alias, len(pks))) not in _compiled:
        _compiled[shape] = _compile(manager.filter(pk__in=pks), alias, parameters)
    if (compiled := _compiled[shape]) is None:
        return None
    with connection.cursor() as cursor:
        cursor.execute(compiled.statement, parameters)
        rows = cursor.fetchall()
    compiler = compiled.query.get_compiler(connection=connection)
    if converters := compiler.get_converters(compiled.columns):
        rows = compiler.apply_converters(rows, converters)
    return [model.from_db(alias, compiled.names, row) for row in rows]


def _compile(queryset: "QuerySet[Any]", alias: str, parameters: list[Any]) -> _Compiled | None:
    """None unless the keys are its only parameters, so that it will serve for any others."""
    query = queryset.order_by().query
    compiler = query.get_compiler(alias)
    statement, own = compiler.as_sql()
    if list(own) != parameters:
        return None
    columns: list[Any] = [column for column, *_ in compiler.select or ()]
    return _Compiled(statement, query, columns, [column.target.attname for column in columns])

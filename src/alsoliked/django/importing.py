"""Reading events out of one of the project's models."""

from collections.abc import Callable
from hashlib import blake2b
from itertools import islice
from typing import TYPE_CHECKING, Any

from django.core.exceptions import FieldDoesNotExist
from django.db import models
from django.db.models import Model, QuerySet
from msgspec import json

from alsoliked.django.conf import conf
from alsoliked.django.registry import Registration
from alsoliked.django.values import moment, reference
from alsoliked.errors import InputError, suggestion
from alsoliked.forks import check_polars

if TYPE_CHECKING:
    import polars as pl

ROWS_AT_ONCE = 50_000
NUMBERS = models.IntegerField | models.FloatField | models.DecimalField


class EventSource:
    """Each of `user`, `item`, `value`, `time` and `basket` is a path such as `order__customer`."""

    def __init__(
        self,
        queryset: "QuerySet[Any]",
        type: str,
        *,
        user: str | None,
        item: str | None,
        value: str | None,
        time: str | None,
        basket: str | None,
    ) -> None:
        self._queryset, self._type = queryset, type.strip().lower()
        if not self._type or (self._type == "rating" and not value):
            raise InputError("Give a --type such as purchase, or --rating FIELD.")
        self._is_one_to_one = True
        """Whether each row makes one event, since no path leads to several rows."""
        self._columns: dict[str, tuple[str, Callable[[Any], Any]]] = {}
        """For each column of the events, where it is and what makes it plain."""
        user = self._add_key("user", user, [conf().users])
        self._add_key("item", item, list(conf().registry), taken=user)
        if value:
            self._require("rating" if self._type == "rating" else "value", value, NUMBERS, "number")
            self._columns["value"] = value, float
        if time:
            self._require("time", time, models.DateField, "date")
            self._columns["time"] = time, moment
        if basket and (order := self._field(basket).related_model):
            self._columns["basket"] = f"{basket}__pk", lambda pk: reference(order, pk)
        elif basket:
            self._columns["basket"] = basket, str
        if self._is_one_to_one:
            self._columns["id"] = "pk", lambda pk: reference(queryset.model, pk)

    def read(self) -> "tuple[pl.DataFrame, int]":
        """The events, and how many rows made none."""
        import polars as pl

        check_polars()
        special = {"value": pl.Float64(), "time": pl.Datetime("us", "UTC")}
        schema = {name: special.get(name, pl.String()) for name in self._columns}
        paths, cleaners = zip(*self._columns.values(), strict=True)
        # Of two ratings with no time the later counts, so the order must be the table's.
        rows = self._queryset.order_by("pk").values_list(*paths).iterator(ROWS_AT_ONCE)
        parts = [pl.DataFrame(schema=schema)]
        while chunk := list(islice(rows, ROWS_AT_ONCE)):
            columns = [
                [None if cell is None else clean(cell) for cell in column]
                for clean, column in zip(cleaners, zip(*chunk, strict=True), strict=True)
            ]
            parts.append(pl.DataFrame(columns, schema, orient="col"))
        frame = pl.concat(parts).with_columns(type=pl.lit(self._type))
        has_owner = pl.col("user").is_not_null()
        if "basket" in schema:
            has_owner |= pl.col("basket") != ""
        needed = ["item", "value"] if self._type == "rating" else ["item"]
        whole = frame.filter(has_owner).drop_nulls(needed)
        if "id" in schema:
            # A row that was given to another user or item is another event, and no clash of ids.
            names = whole.select("id", "user", "item", "type").iter_rows()
            ids = [blake2b(json.encode(name), digest_size=12).hexdigest() for name in names]
            whole = whole.with_columns(id=pl.Series(ids, dtype=pl.String))
        return whole, len(frame) - len(whole)

    def _add_key(
        self, role: str, path: str | None, allowed: list[Registration], taken: str = ""
    ) -> str:
        def registration_of(field: Any) -> Registration | None:
            target = field.related_model
            return next((one for one in allowed if target and issubclass(target, one.model)), None)

        labels, meta = (
            ", ".join(one.model._meta.label for one in allowed),
            self._queryset.model._meta,
        )
        if path is None:
            found = [
                field.name
                for field in meta.fields
                if registration_of(field) and field.name != taken
            ]
            if len(found) != 1:
                has = f"several foreign keys ({', '.join(found)})" if found else "no foreign key"
                raise InputError(
                    f"{meta.label} has {has} to {labels}. Name the field with --{role}; it may "
                    "follow relations, as order__customer does."
                )
            (path,) = found
        if (registration := registration_of(self._field(path))) is None:
            raise InputError(f"--{role} {path} is not a relation to {labels}.")
        # Not the column itself, which holds something else under `to_field`.
        self._columns[role] = f"{path}__{registration.attname}", registration.key_of
        return str(path)

    def _require(self, role: str, path: str, classes: Any, what: str) -> None:
        field = self._field(path)
        if not isinstance(getattr(field, "output_field", field), classes):
            raise InputError(f"--{role} {path} is not a {what}.")

    def _field(self, path: str) -> Any:
        model: type[Model] | None = self._queryset.model
        field: Any = None
        for name in path.split("__"):
            if model is None:
                raise InputError(f'In "{path}", {field.name} is not a relation.')
            try:
                field = model._meta.get_field(name)
            except FieldDoesNotExist:
                hint = suggestion(name, [one.name for one in model._meta.get_fields()])
                raise InputError(f'{model._meta.label} has no field "{name}". {hint}') from None
            model = field.related_model
            self._is_one_to_one &= not (field.one_to_many or field.many_to_many)
        return field

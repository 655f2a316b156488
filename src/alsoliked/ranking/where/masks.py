"""From a parsed condition to the items that pass it.

A comparison with a missing value is false, and `!=`, `not in` and `not` pass all the rest.
"""

import datetime
import functools
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from alsoliked.data.catalog import Catalog
from alsoliked.data.columns import DATE, NUMBER, TEXT, Column, key_of
from alsoliked.data.fields import checked_fields
from alsoliked.errors import InputError
from alsoliked.kernels.arrays import Mask
from alsoliked.ranking.where.comparing import KIND_NAMES, Mismatch, compared, read_as
from alsoliked.ranking.where.syntax import Condition

_TURNED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPERATORS = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide},
    **{"=": np.equal, "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
}


class Scope(NamedTuple):
    """What the names in a condition stand for."""

    catalog: Catalog
    values: Mapping[str, Any]
    item: int | None = None
    """The item asked about: -1 if it is unknown, and None if the question has none."""
    lenient: bool = False
    """Whether an unknown field is just missing from every item."""


def passing(condition: Condition, scope: Scope) -> Mask:
    mask = _Evaluation(condition, scope).truth(condition.tree)
    # What speaks of no field is true of all items or of none.
    width = len(scope.catalog.entries)
    return mask if mask.shape == (width,) else np.full(width, mask.item())


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


class _Evaluation:
    """An operand is a `Column`, a list of given values (empty for null), or computed numbers."""

    def __init__(self, condition: Condition, scope: Scope) -> None:
        self._condition, self._scope = condition, scope

    def truth(self, node: Any) -> Any:
        match (None, ()) if isinstance(node, str) else (node.data, node.children):
            case "either", parts:
                return functools.reduce(operator.or_, map(self.truth, parts))
            case "both", parts:
                return functools.reduce(operator.and_, map(self.truth, parts))
            case "negated", (_, part):
                return ~self.truth(part)
            case "brackets", (_, part) if part is not None:
                return self.truth(part)
            case "comparison", (left, sign, right):
                is_negated = sign in ("!=", "<>")
                mask = self._compare(left, "=" if is_negated or sign == "==" else str(sign), right)
            case "membership", (left, is_negated, _, right):
                mask = self._compare(left, "=", right)
            case "between", (middle, is_negated, _, low, high):
                mask = self._compare(middle, ">=", low) & self._compare(middle, "<=", high)
            case "missing", (part, is_present, _):
                mask, is_negated = self._is_present(self._operand(part)), not is_present
            case _:
                return np.nan_to_num(self._numbers(node, "true or false")) != 0
        return ~mask if is_negated else mask

    def _compare(self, left: Any, sign: str, right: Any) -> Any:
        first, second = self._operand(left), self._operand(right)
        if isinstance(first, list) and (isinstance(second, Column) or _is_text(first, second)):
            left, first, sign, right, second = right, second, _TURNED[sign], left, first
        if isinstance(first, list) and isinstance(second, list):
            first = Column.of([first])
        if not (isinstance(first, Column) and isinstance(second, list)):
            return _OPERATORS[sign](self._numbers(left), self._numbers(right))
        try:
            return compared(first, sign, second)
        except Mismatch as error:
            kinds = " and ".join(KIND_NAMES[kind] for kind in first.kinds)
            example = " Write a date as '2027-03-01'." if DATE in first.kinds else ""
            problem = f"{error.args[0]!r:.50} cannot be compared with a field of {kinds}.{example}"
            raise self._condition.mistake(right, problem) from None

    def _is_present(self, operand: Any) -> Any:
        if isinstance(operand, Column):
            return operand.having([range(1, len(operand.keys) + 1)])
        return np.bool_(bool(operand)) if isinstance(operand, list) else ~np.isnan(operand)

    def _operand(self, node: Any) -> Any:
        if isinstance(node, str):
            return self._token(node)
        match node.data, node.children:
            case "brackets", (_, part):
                return [] if part is None else self._operand(part)
            case "brackets", (_, *parts):
                return [value for part in parts for value in self._given(part)]
            case "signed", (sign, part):
                return _plain(_OPERATORS[sign](0, self._numbers(part)))
            case "sum" | "product", (first, *rest):
                total = self._numbers(first)
                with np.errstate(all="ignore"):
                    for sign, part in zip(rest[::2], rest[1::2], strict=True):
                        total = _OPERATORS[sign](total, self._numbers(part))
                return np.where(np.isinf(total), np.nan, total)
        raise self._condition.mistake(node, "a field or a value should be here, not a condition.")

    def _given(self, node: Any) -> list[Any]:
        if not isinstance(values := self._operand(node), list):
            raise self._condition.mistake(node, "a list holds only values. Put text in 'quotes'.")
        return values

    def _numbers(self, node: Any, wanted: str = "a number or a date") -> Any:
        """Dates count in days."""
        operand = self._operand(node)
        if isinstance(operand, Column):
            if set(operand.kinds) != {TEXT}:
                return operand.numbers
        elif not isinstance(operand, list):
            return operand
        elif not operand:
            return np.float64("nan")
        elif len(operand) == 1:
            for kind in (NUMBER, DATE):
                if (value := read_as(kind, operand[0])) is not None:
                    return np.float64(key_of(value)[1])
        raise self._condition.mistake(
            node, f"this should be {wanted}. To match text, compare a field with it in 'quotes'."
        )

    def _token(self, token: Any) -> Any:
        text, scope = self._condition.spelling(token), self._scope
        match token.type:
            case "NUMBER":
                if len(text) > 30:
                    raise self._condition.mistake(token, "this number has too many digits.")
                return [float(text) if "." in text else int(text)]
            case "TEXT":
                return [text[1:-1].replace(text[0] * 2, text[0])]
            case "TRUE" | "FALSE":
                return [token.type == "TRUE"]
            case "TODAY":
                return [today()]
            case "VALUE":
                if (name := text[1:]) not in scope.values:
                    raise self._condition.mistake(token, f'values has no "{name}".')
                return _listed(checked_fields({name: scope.values[name]})[name])
            case "ITEM_FIELD":
                if scope.item is None:
                    raise self._condition.mistake(token, "this question is about no item.")
                name = self._field(token, text[len("item.") :])
                return [] if scope.item < 0 else _listed(scope.catalog.value(scope.item, name))
        return scope.catalog.column(self._field(token, text))

    def _field(self, token: Any, text: str) -> str:
        try:
            return self._scope.catalog.field_named(text.strip("`"), self._scope.lenient)
        except InputError as error:
            raise self._condition.mistake(token, f"u{str(error)[1:]}") from None


def _is_text(values: list[Any], other: Any) -> bool:
    """Between two given values, text is read as the other's kind."""
    return isinstance(other, list) and all(isinstance(value, str) for value in values)


def _plain(numbers: Any) -> Any:
    """A negative number is a given value like any other."""
    return [numbers.item()] if not numbers.shape and np.isfinite(numbers) else numbers


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]

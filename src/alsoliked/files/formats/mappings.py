"""One JSON object or Python dict as rows."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any

from alsoliked.errors import InputError
from alsoliked.files.vocabulary import Vocabulary, roles_of

_WRAPPERS = ("data", "rows", "records", "results", "events", "interactions", "value")


def mapping_rows(whole: Mapping[Any, Any], name: str, vocabulary: Vocabulary) -> Iterable[Any]:
    """One object may wrap the rows, hold a column a key, or hold each user's items."""
    values = list(whole.values())
    lists = [key for key, value in whole.items() if isinstance(value, list)]
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        return chain([whole["columns"]], whole["data"])
    if len(lists) == 1 and (len(whole) == 1 or lists[0] in _WRAPPERS):
        rows: list[Any] = whole[lists[0]]
        if all(isinstance(row, dict | list) for row in rows[:1]):
            return rows
    # One user may be called "player"; two such keys are columns.
    keyed_by_column = sum(bool(roles_of(key, vocabulary)) for key in islice(whole, 100)) > 1
    if all(isinstance(value, Mapping) for value in values):
        if keyed_by_column:
            return ({key: whole[key].get(row) for key in whole} for row in next(iter(values)))
        if "user" not in vocabulary:
            return ({"id": item, **entry} for item, entry in whole.items())
        first = islice(next(iter(values), ()), 100)
        if {"user", "item"} <= {role for key in first for role in roles_of(key, vocabulary)}:
            return values
        if not any(isinstance(inner, Mapping) for rated in values for inner in rated.values()):
            return ((user, *entry) for user, rated in whole.items() for entry in rated.items())
    if "user" not in vocabulary and not keyed_by_column and not lists:
        return whole.items()
    if all(hasattr(value, "__len__") and not isinstance(value, str | Mapping) for value in values):
        # Lists of one length under a name such as user_id are columns, whatever the others' names.
        named = any("user" in roles_of(key, vocabulary) for key in islice(whole, 100))
        if not keyed_by_column and not (named and len(set(map(len, values))) == 1 < len(whole)):
            return ((user, item) for user, items in whole.items() for item in items)
        if len(set(map(len, values))) > 1:
            raise InputError(f"The columns of {name} differ in length.")
        return (dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True))
    return [whole]

"""What the read methods return."""

from collections.abc import Collection, Container, Iterable
from typing import Any, Literal

import msgspec

from alsoliked.data.ids import Id


class Reason(msgspec.Struct, frozen=True, gc=False, repr_omit_defaults=True):
    """One part of a score: an item of the person's, a near person, a count of people or a rule."""

    id: Id | None
    """None for a person who may no longer be named. For a boost or a segment, its condition."""
    score: float
    kind: Literal[
        "item", "user", "popular", "trending", "bought", "due", "taste", "segment", "boost", "pin"
    ] = "item"
    title: str | None = None
    input: str | None = None
    """Which input of a blend it came from."""


class Result(msgspec.Struct, frozen=True, gc=False, repr_omit_defaults=True):
    id: Id
    score: float
    source: str
    """What offered it: the model's name, `popular`, `pinned` and so on."""
    title: str | None = None
    because: tuple[Reason, ...] | None = None
    """With `explain=True`: the reasons, strongest first."""
    fields: dict[str, Any] | None = None
    """Those that `fields=` named, with None for any that the item lacks."""


class Page(list[Result]):
    """A shelf's results."""

    id: str | None = None
    """From a store. Give it to `record` as `recommendation`, to credit an event to this list."""
    variant: str | None = None
    """The person's, while the shelf has an experiment."""
    fallbacks: Collection[Id] = ()
    """The items that fill in for want of enough answers to the shelf's question."""

    def __init__(
        self, results: Iterable[Result] = (), name: str | None = None, title: str | None = None
    ) -> None:
        super().__init__(results)
        self.name, self.title = name, title


def as_rows(results: list[Result], kind: str = "item") -> list[dict[str, object]]:
    """Results under the names that the command line and the service give them."""
    titled = any(result.title is not None for result in results)
    rows = []
    for result in results:
        row: dict[str, object] = {kind: result.id, "score": result.score}
        if kind == "item":
            row["source"] = result.source
        if titled:
            row["title"] = result.title
        if result.fields is not None:
            row["fields"] = result.fields
        if result.because is not None:
            row["because"] = [_reason_row(reason) for reason in result.because]
        rows.append(row)
    return rows


def column_for(field: str, taken: Container[str]) -> str:
    """A field's name as a column beside those of a result."""
    while field in taken:
        field = f"field_{field}"
    return field


def _reason_row(reason: Reason) -> dict[str, object]:
    if reason.kind in ("popular", "trending", "bought", "due"):
        return {reason.kind: reason.id, "score": reason.score}
    row = {reason.kind: reason.id, "score": reason.score}
    details = {"title": reason.title, "input": reason.input}
    return {**row, **{name: value for name, value in details.items() if value is not None}}

"""What the read methods return."""

from typing import Literal

import msgspec

from alsoliked.data.ids import Id


class Reason(msgspec.Struct, frozen=True, gc=False, repr_omit_defaults=True):
    """One part of a score: an item of the person's, a near person, or a count of people."""

    id: Id | None
    """None for a person who may no longer be named."""
    score: float
    kind: Literal["item", "user", "popular", "trending", "bought", "due"] = "item"
    title: str | None = None
    input: str | None = None
    """Which input of a blend it came from."""


class Result(msgspec.Struct, frozen=True, gc=False, repr_omit_defaults=True):
    id: Id
    score: float
    source: str
    """The model's name, or `popular`."""
    title: str | None = None
    because: tuple[Reason, ...] | None = None
    """With `explain=True`: the reasons, strongest first."""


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
        if result.because is not None:
            row["because"] = [_reason_row(reason) for reason in result.because]
        rows.append(row)
    return rows


def _reason_row(reason: Reason) -> dict[str, object]:
    if reason.kind == "popular":
        return {"popular": reason.id, "score": reason.score}
    row = {reason.kind: reason.id, "score": reason.score}
    details = {"title": reason.title, "input": reason.input}
    return {**row, **{name: value for name, value in details.items() if value is not None}}

"""Events as an application gives them, checked and made plain."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

from alsoliked.data.events import RATING, UNTYPED
from alsoliked.data.ids import clean_id
from alsoliked.errors import InputError, suggestion
from alsoliked.live.errors import EventError
from alsoliked.live.settings import StoredSettings

When: TypeAlias = datetime | date | float | str

# PostgreSQL cannot index much more.
LONGEST_ID = 512
LARGEST_VALUE = 1e30
EARLIEST, LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1000, 3000))
FIELDS = ("user", "item", "type", "value", "time", "basket", "id", "position", "revenue")
_GIVEN = (*FIELDS, "recommendation")
_FIELD_SET = frozenset(_GIVEN)
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Event(NamedTuple):
    """One thing that someone did."""

    user: str | None
    """None in a basket with no customer."""
    item: str
    type: str
    """Empty where it has none."""
    value: float | None
    time: float | None
    """Seconds since 1970 in UTC. One that is recorded with none is given the time of the write."""
    basket: str | None
    id: str | None
    position: float | None = None
    """The order of a person's events that have one time, or none."""
    revenue: float | None = None
    """What the whole line earned. That of a return is negative."""
    recommendation: str | None = None
    """The id of the list that led to it. It earns the list its credit, and is not kept."""


def checked_event(
    user: Any,
    item: Any,
    type: Any,
    value: Any,
    time: Any,
    basket: Any,
    id: Any,
    position: Any = None,
    revenue: Any = None,
    recommendation: Any = None,
) -> Event:
    """All that can be checked without the store's settings."""
    basket = None if basket is None else optional_id(basket, "basket")
    kind = UNTYPED if type is None else (optional_id(type, "type") or UNTYPED).lower()
    if value is not None:
        value = _number(value, "value")
    elif kind == RATING:
        raise EventError("value", "a rating needs one.")
    return Event(
        required_id(user, "user") if basket is None else optional_id(user, "user"),
        required_id(item, "item"),
        kind,
        value,
        None if time is None else seconds(time, "time"),
        basket,
        None if id is None else optional_id(id, "id"),
        None if position is None else _number(position, "position"),
        None if revenue is None else _number(revenue, "revenue"),
        # It comes back from a browser, and whatever has become of it must not lose the event.
        recommendation if isinstance(recommendation, str) and recommendation.isascii() else None,
    )


def checked_batch(events: Iterable[Mapping[str, Any]]) -> list[Event]:
    if isinstance(events, Mapping | str | bytes) or not isinstance(events, Iterable):
        raise InputError("Give a list of events, each a dict with at least user and item.")
    checked: list[Event] = []
    try:
        for event in events:
            if type(event) is not dict:
                event = _as_mapping(event)
            if not event.keys() <= _FIELD_SET:
                name = str(next(name for name in event if name not in _FIELD_SET))
                raise EventError(name, f"there is no such field. {suggestion(name, _GIVEN)}")
            checked.append(checked_event(*map(event.get, _GIVEN)))
    except EventError as error:
        raise EventError(error.field, error.problem, len(checked)) from None
    return checked


def _as_mapping(event: object) -> Mapping[str, Any]:
    if isinstance(event, Event):
        return event._asdict()
    if not isinstance(event, Mapping):
        raise EventError("", f"an event is a dict, not {type(event).__name__}.")
    return event


def check_against(settings: StoredSettings, event: Event, position: int | None) -> None:
    if event.type not in settings.types:
        known = ", ".join(name for name in settings.listed_types[:100] if name)
        raise EventError(
            "type",
            f'"{event.type}" is not known. The types are: {known}. '
            "To add one, give it a weight with configure(weights=...) or --weight.",
            position,
        )
    if event.type == RATING and event.value is not None:
        check_rating(settings, event.value, position)


def check_rating(settings: StoredSettings, rating: float, position: int | None = None) -> None:
    lowest = settings.lowest_allowed
    settled = (
        settings.with_scale(settings.scale, 0.0) if settings.lowest_rating is None else settings
    )
    if not settled.takes_rating(rating):
        raise EventError(
            "value",
            f"the rating {rating:g} is outside this store's scale, {lowest:g} to "
            f"{settings.scale:g}. Fix the rating, or set scale (--scale).",
            position,
        )


def required_id(value: object, field: str) -> str:
    text = optional_id(value, field)
    if text is None:
        raise EventError(field, "it is missing or empty.")
    return text


def optional_id(value: object, field: str) -> str | None:
    if type(value) is str and value.isascii() and value.isprintable():
        text = value.strip()
    elif isinstance(value, bool | bytes | Mapping | list | tuple | set):
        raise EventError(field, f"it must be text or a whole number, not {type(value).__name__}.")
    elif UNSTORABLE.search(text := clean_id(value)):
        raise EventError(field, "it holds a NUL or a broken character.")
    if len(text) > LONGEST_ID:
        raise EventError(field, f"it is longer than {LONGEST_ID} characters.")
    return text or None


def _number(value: Any, field: str) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= LARGEST_VALUE:
        raise EventError(field, f"{_brief(value)} is not a number within ±{LARGEST_VALUE:g}.")
    return number


def seconds(when: object, field: str) -> float:
    """A time with no zone is in UTC, as it is in a file."""
    moment = when
    try:
        if isinstance(moment, str):
            moment = datetime.fromisoformat(moment.strip())
        elif isinstance(moment, date) and not isinstance(moment, datetime):
            moment = datetime(moment.year, moment.month, moment.day)
        if isinstance(moment, datetime):
            moment = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        if isinstance(moment, Real) and not isinstance(moment, bool):
            number = float(moment)
            if EARLIEST <= number <= LATEST:
                return number
    except (ValueError, OverflowError):
        pass
    raise EventError(
        field,
        f"{_brief(when)} is not a time from the year 1000 to 3000. Give a datetime, text such as "
        "2026-05-17T09:30:00Z, or seconds (not milliseconds) since 1970.",
    )


def _brief(value: object) -> str:
    text = "that number" if isinstance(value, int) and abs(value) > 1e60 else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."

"""The SQL for events that carried a list's id, and for the purchases that follow from them.

Purchases are read from the events as they stand, so an import, an undo or a refund needs no
bookkeeping here.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from alsoliked.live.db.events import ORDER_OF
from alsoliked.live.db.session import Row, Session

PURCHASE_TURN = 0
_IS_BOUGHT = "(e.type IN ? OR (e.type = '' AND e.revenue IS NOT NULL))"
_IS_NEGATIVE = "(coalesce(e.value, 0) < 0 OR coalesce(e.revenue, 0) < 0)"
# A time of just midnight is a date alone, so the event may be as late as the end of that day.
_LATEST = (
    "CASE WHEN e.time / 86400 = CAST(e.time / 86400 AS bigint) THEN e.time + 86399.999 "
    "ELSE e.time END"
)
_OF_DAYS = "FROM {credits} WHERE shelf = ? AND day >= ? AND day < ?"
# The purchase's own credit, or else the last click. An export may give its order another time.
_CREDITED_DAY = f"""
SELECT CASE WHEN shelf = ? THEN day END FROM {{credits}} AS c
WHERE c.person = e.person AND c.item = e.item AND CASE
    WHEN turn = {PURCHASE_TURN} THEN coalesce({ORDER_OF % "c.basket"} = {ORDER_OF % "e.basket"},
        c.time = e.time)
    ELSE c.time <= {_LATEST} AND c.time >= e.time - ? END
ORDER BY turn = {PURCHASE_TURN} DESC, c.time DESC, list LIMIT 1
"""
_VARIANT = (
    "SELECT variant FROM {entrants} AS n WHERE shelf = ? AND n.person = e.person "
    f"AND n.time <= {_LATEST} AND e.time <= ?"
)


class Credit(NamedTuple):
    shelf: int
    day: int
    """That on which the list was shown."""
    list: int
    place: int
    turn: int
    """A click's time in microseconds. All purchases have one turn, so only the first is kept."""
    person: int
    item: str
    time: float
    basket: str | None


class Purchase(NamedTuple):
    arrival: int
    person: int
    quantity: float | None
    revenue: float | None
    day: int | None
    """That of the shelf's list to which it is credited, if any."""
    variant: int | None
    """Its person's, if it was made during their part in the shelf's experiment."""


class Dealing(NamedTuple):
    """A purchase or a refund."""

    person: int
    item: str
    arrival: int
    is_refund: bool
    order: str | None
    time: float | None
    latest: float | None
    quantity: float | None
    revenue: float | None


def add(session: Session, credits: Sequence[Credit]) -> None:
    marks = ", ".join("?" * len(Credit._fields))
    session.run_each(f"INSERT INTO {{credits}} VALUES ({marks}) ON CONFLICT DO NOTHING", credits)


def former_keys(session: Session, person: int) -> list[int]:
    return session.column("SELECT person FROM {departed} WHERE heir = ?", person)


def erase(session: Session, people: Iterable[int]) -> None:
    session.run("DELETE FROM {credits} WHERE person IN ?", session.many(people))


def move(session: Session, old: int, new: int) -> None:
    session.run("UPDATE {credits} SET person = ? WHERE person = ?", new, old)


def delete_days(session: Session, shelf: int, days: range) -> None:
    session.run(f"DELETE {_OF_DAYS}", shelf, days.start, days.stop)


def clicks_by_day(session: Session, shelf: int, days: range) -> list[Row]:
    """Each day, its lists that were clicked, and its clicks: one at most for an item of a list."""
    return session.rows(
        "SELECT day, count(*), CAST(sum(clicks) AS bigint) FROM (SELECT day, "
        "CASE WHEN min(place) = max(place) THEN 1 ELSE count(DISTINCT place) END AS clicks "
        f"{_OF_DAYS} GROUP BY day, list) AS lists GROUP BY day",
        shelf,
        days.start,
        days.stop,
    )


def most_clicked(session: Session, shelf: int, days: range, n: int) -> list[Row]:
    return session.rows(
        f"SELECT item, count(*) AS clicks FROM (SELECT min(item) AS item {_OF_DAYS} "
        "GROUP BY day, list, place) AS places GROUP BY item ORDER BY clicks DESC, item LIMIT ?",
        shelf,
        days.start,
        days.stop,
        n,
    )


class Scope(NamedTuple):
    """Whose purchases to read, and how to place them."""

    shelf: int
    since: float
    credit_seconds: float
    experiment_ends: float | None
    """None to leave the experiment out."""
    clicked_before: int | None = None
    """Only people who clicked a list from before this day, which spares reading every event."""


def _events_in(scope: Scope) -> tuple[str, Row]:
    if scope.clicked_before is None:
        return "FROM {events} AS e WHERE e.time >= ?", (scope.since,)
    people = f"SELECT person {_OF_DAYS}"
    return f"FROM {{events}} AS e WHERE person IN ({people})", (
        scope.shelf,
        0,
        scope.clicked_before,
    )


def purchases(session: Session, scope: Scope, types: Sequence[str]) -> list[Purchase]:
    events, given = _events_in(scope)
    ends = scope.experiment_ends
    variant, of_variant = ("NULL", ()) if ends is None else (_VARIANT, (scope.shelf, ends))
    rows = session.rows(
        f"SELECT arrival, person, value, revenue, ({_CREDITED_DAY}), ({variant}) {events} "
        f"AND {_IS_BOUGHT} AND NOT {_IS_NEGATIVE}",
        *(scope.shelf, scope.credit_seconds, *of_variant, *given, session.many(types)),
    )
    return [Purchase._make(row) for row in rows if row[4] is not None or row[5] is not None]


def dealings_with_refunds(
    session: Session, scope: Scope, types: Sequence[str], refund_types: Sequence[str]
) -> list[Dealing]:
    """All that a person bought and gave back of each item that they had refunded, in order."""
    (events, given), kinds = _events_in(scope), (session.many(refund_types), session.many(types))
    is_refund = f"(e.type IN ? OR ({_IS_NEGATIVE} AND {_IS_BOUGHT}))"
    rows = session.rows(
        f"SELECT person, item, arrival, {is_refund}, {ORDER_OF % 'basket'}, time, {_LATEST}, "
        "value, revenue FROM {events} AS e "
        f"WHERE (person, item) IN (SELECT person, item {events} "
        f"AND {is_refund}) AND (e.type IN ? OR {_IS_BOUGHT}) "
        "ORDER BY person, item, e.time NULLS FIRST, arrival",
        *(*kinds, *given, *kinds, *kinds),
    )
    return list(map(Dealing._make, rows))


def variants_of_doers(session: Session, scope: Scope, types: Sequence[str]) -> list[Row]:
    """Each variant, and how many of its people had such an event during the experiment."""
    events, given = _events_in(scope)
    return session.rows(
        f"SELECT variant, count(DISTINCT person) FROM (SELECT person, ({_VARIANT}) AS variant "
        f"{events} AND e.type IN ?) AS doers WHERE variant IS NOT NULL GROUP BY variant",
        *(scope.shelf, scope.experiment_ends, *given, session.many(types)),
    )

"""One change that stands for a batch of many people's events, on SQLite.

A row for each person would lie on a page of its own, and a commit writes whole pages. So such a
batch leaves one row, of no one, whose item is its first arrival: whoever has an event from there on
has changed. The index by person holds arrivals, so a read finds those without opening the events.
"""

from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.state import NO_ONE, nonce

FEWEST_PEOPLE = 100
IS_BATCH = f"person = {NO_ONE} AND item > ''"
_EARLIEST = f"FROM {{changes}} WHERE {IS_BATCH} ORDER BY item LIMIT 1"
_IS_SINCE = f"arrival >= (SELECT CAST(item AS BIGINT) {_EARLIEST})"
OWN_ITEMS = (
    f"SELECT DISTINCT item FROM {{events}} WHERE person = (SELECT ?1 {_EARLIEST}) AND +{_IS_SINCE}"
)
"""The first parameter's items that a batch may have touched."""


def note(session: Session, first_arrival: int, size: int) -> None:
    # Padded, so that the earliest sorts first.
    row = NO_ONE, f"{first_arrival:019}", nonce(), size
    session.run("INSERT INTO {changes} VALUES (?, ?, ?, ?)", *row)


def pairs(session: Session) -> list[Row]:
    """The person and item of each event that may be a batch's."""
    return session.rows(f"SELECT person, item FROM {{events}} WHERE {_IS_SINCE}")

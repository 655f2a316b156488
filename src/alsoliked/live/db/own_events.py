"""The one query of a read: the store's stamp, and what the table lacks of a person's events."""

from alsoliked.live.db.session import Row, Session
from alsoliked.live.events.people import key_of

Fetched = tuple[int, int, bool, list[Row]]
"""The stamp, whether anyone has changed, whether the rows are all the person's, and those rows.

They are sorted, and hold item, arrival, type, value and time.
"""

ANY_CHANGE = "CASE WHEN EXISTS (SELECT 1 FROM {changes}) THEN 1 ELSE 0 END"
_EVENTS = "SELECT item, arrival, type, value, time FROM {events}"
_ANY_ITEM = "FROM {changes} WHERE person = ? AND item = ''"


def _by_fading(query: str) -> dict[bool, str]:
    """Unless preferences fade, only two types are weighed with regard to their times."""
    some_times = " CASE WHEN type IN ('', 'rating') THEN time END "
    return {True: query, False: query.replace(" time ", some_times)}


# The state's row has an empty item, so that it sorts first.
_CHANGED = _by_fading(
    f"SELECT '', stamp, (SELECT 'all' {_ANY_ITEM} LIMIT 1), {ANY_CHANGE}, NULL FROM {{state}}"
    " UNION ALL SELECT changed.item, arrival, type, value, time FROM"
    " (SELECT DISTINCT item FROM {changes} WHERE person = ? AND item > '') AS changed"
    " LEFT JOIN {events} ON person = ? AND {events}.item = changed.item"
    f" UNION ALL {_EVENTS} WHERE person = (SELECT person {_ANY_ITEM} LIMIT 1)"
)
_WHOLE = _by_fading(
    f"SELECT '', stamp, NULL, {ANY_CHANGE}, NULL FROM {{state}}"
    f" UNION ALL {_EVENTS} WHERE person = ?"
)


def changed(session: Session, key: int, fades: bool) -> Fetched:
    """The events of the items that have changed, with a row of no type where none is left.

    If the changes do not say which items, then all the events.
    """
    (_, stamp, are_all, is_stale, _), *rows = sorted(session.rows(_CHANGED[fades], *[key] * 4))
    if are_all:
        # Those of the changed items have come twice.
        rows = [row for row in dict.fromkeys(rows) if row[2] is not None]
    return stamp, is_stale, bool(are_all), rows


def whole(session: Session, key: int, fades: bool) -> Fetched:
    (_, stamp, _, is_stale, _), *rows = sorted(session.rows(_WHOLE[fades], key))
    return stamp, is_stale, True, rows


def history(session: Session, user: str) -> list[Row]:
    return sorted(session.rows(f"{_EVENTS} WHERE person = ?", key_of(session, user)))

"""The one query of a read: the store's etag, and what the table lacks of a person's events."""

from collections import defaultdict
from collections.abc import Iterable

from alsoliked.live.db import batches
from alsoliked.live.db.items import known_item
from alsoliked.live.db.people import key_of
from alsoliked.live.db.rebuilds import IS_STALE
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.state import ETAG

Fetched = tuple[int, int, bool, list[Row]]
"""The etag, whether anyone has changed, whether the rows are all the person's, and those rows.

They are sorted, and hold item, arrival, type, value, time, position and basket.
"""

_COLUMNS = "item, arrival, type, value, time, position, basket"
_EVENTS = f"SELECT {_COLUMNS} FROM {{events}}"
_ANY_ITEM = "FROM {changes} WHERE person = ? AND item = ''"
# The etag's row has an empty item, so that it sorts first.
_CHANGED = (
    f"SELECT '', {ETAG}, (SELECT 'all' {_ANY_ITEM} LIMIT 1), {IS_STALE}, NULL, NULL, NULL"
    " UNION ALL SELECT changed.item, arrival, type, value, time, position, basket FROM"
    " (SELECT DISTINCT item FROM {changes} WHERE person = ? AND item > '') AS changed"
    " LEFT JOIN {events} ON person = ? AND {events}.item = changed.item"
    f" UNION ALL {_EVENTS} WHERE person = (SELECT person {_ANY_ITEM} LIMIT 1)"
)
# A join, since `IN` would make a temporary table at every read.
_CHANGED_IN_SQLITE = (
    f"{_CHANGED.replace('?', '?1')} UNION ALL SELECT {_COLUMNS} FROM ({batches.OWN_ITEMS}) AS own"
    " CROSS JOIN {events} USING (item) WHERE person = ?1"
)
CHANGED_ROUTINE = f"""(int8) RETURNS TABLE (
    item_ text, arrival_ int8, type_ text, value_ float8, time_ float8, position_ float8,
    basket_ text
) AS $$ BEGIN RETURN QUERY {_CHANGED.replace("?", "$1")}; END $$ STABLE"""
_WHOLE = (
    f"SELECT '', {ETAG}, NULL, {IS_STALE}, NULL, NULL, NULL UNION ALL {_EVENTS} WHERE person = ?"
)


def changed(session: Session, key: int) -> Fetched:
    """The events of the items that have changed, with a row of no type where none is left.

    If the changes do not say which items, then all the events.
    """
    if session.dialect == "sqlite":
        found = session.rows(_CHANGED_IN_SQLITE, key)
    elif session.keeps_plans:
        found = session.rows(_CHANGED, key, key, key, key)
    else:
        # Planning this takes several times as long as running it.
        found = session.rows("SELECT * FROM {changed}(?)", key)
    (_, etag, are_all, is_stale, *_), *rows = sorted(found)
    if len(rows) > 1 or are_all:
        # An event comes once for each kind of change that covers it.
        rows = [row for row in dict.fromkeys(rows) if row[2] is not None or not are_all]
    return etag, is_stale, bool(are_all), rows


def whole(session: Session, key: int) -> Fetched:
    (_, etag, _, is_stale, *_), *rows = sorted(session.rows(_WHOLE, key))
    return etag, is_stale, True, rows


def history(session: Session, user: str) -> list[Row]:
    return sorted(session.rows(f"{_EVENTS} WHERE person = ?", key_of(session, user)))


def of_item(session: Session, item: str, keys: Iterable[int]) -> dict[int, list[Row]]:
    """For each of these people who has events of the item, their rows."""
    query = f"SELECT person, {_COLUMNS} FROM {{events}} WHERE person IN ? AND item = ?"
    found = defaultdict(list)
    for row in sorted(session.rows(query, session.many(keys), known_item(session, item))):
        found[row[0]].append(row[1:])
    return found

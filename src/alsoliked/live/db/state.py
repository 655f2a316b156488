"""What describes a store and its stored table, and the keys that stand for people in it."""

import functools
import os
import secrets
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec

from alsoliked.data.events import RATING
from alsoliked.data.lazy import lazy
from alsoliked.errors import InputError
from alsoliked.live.db.session import Session
from alsoliked.live.errors import StoreError
from alsoliked.live.settings import StoredSettings
from alsoliked.ranking.shelves.shelf import Shelf

NO_ONE = 0
"""The person of a change to the catalogue, the settings or people's fields."""
ETAG = "(SELECT revision_id FROM {state}) + (SELECT table_id FROM {build})"
_READ = (
    "SELECT state.salt, revision_id, revision, settings, table_id, built, failure "
    "FROM (SELECT * FROM {state}%s) AS state, {build}"
)
_READ_PLAIN, _READ_LOCKED = _READ % "", _READ % " FOR UPDATE"


class Built(msgspec.Struct, frozen=True):
    """What is known of the stored table without loading it."""

    generation: int
    time: float
    seconds: float
    processor_seconds: float
    revision: int
    events: int
    users: int
    items: int
    is_small: bool
    required: int = 0
    """The generation that the last `refresh()` left. No older one may answer."""
    asked: frozenset[str] = frozenset()
    """The scorers that are fitted on demand, and that any process has ever asked for."""
    fitted: frozenset[str] = frozenset()
    """Those of them that the table holds."""


class Failure(msgspec.Struct, frozen=True):
    message: str
    time: float
    processor_seconds: float


class _Row(NamedTuple):
    salt: str
    revision_id: int
    """New with each revision. It is random, so a rolled-back value never comes again."""
    revision: int
    """Counts changes to the catalogue, the settings and the departed, in order of commit."""
    settings_text: str
    table_id: int
    """Random too; 0 while no table is stored."""
    built_text: str | None
    failure_text: str | None


class State(_Row):
    @lazy
    def etag(self) -> int:
        """Differs after any revision or rebuild. `ETAG` is the same in SQL."""
        return self.revision_id + self.table_id

    @lazy
    def settings(self) -> StoredSettings:
        return settings_in(self.settings_text)

    @lazy
    def built(self) -> Built | None:
        return None if self.built_text is None else msgspec.json.decode(self.built_text, type=Built)

    @lazy
    def failure(self) -> Failure | None:
        text = self.failure_text
        return None if text is None else msgspec.json.decode(text, type=Failure)

    @lazy
    def _hasher(self) -> Any:
        return blake2b(digest_size=12, key=bytes.fromhex(self.salt))

    def user_key(self, user: str) -> int:
        """Above 0. The salt is secret, so no one can choose an id that has another's key."""
        return int.from_bytes(self._digest(user)) >> 33 or 1

    def basket_key(self, basket: str) -> int:
        """Below 0. A basket with no customer is kept as a person with this key."""
        return -self.user_key(basket)

    def id_hash(self, event_id: str) -> str:
        """What stands for an event's id in the index, since an id may hold a user's."""
        return self._digest(event_id).hex()

    def _digest(self, text: str) -> bytes:
        hasher = self._hasher.copy()
        hasher.update(text.encode(errors="surrogatepass"))
        return hasher.digest()  # type: ignore[no-any-return]


def create_state(session: Session) -> None:
    salt = secrets.token_hex(16)
    session.run("INSERT INTO {state} VALUES (?, ?, 0, ?)", salt, nonce(), "{}")
    session.run("INSERT INTO {build} VALUES (?, 0, NULL, NULL)", salt)


def read_state(session: Session, lock: bool = False) -> State:
    rows = session.rows(_READ_LOCKED if lock else _READ_PLAIN)
    try:
        (row,) = rows
        session.state = state = _checked(row)
        return state
    except (ValueError, TypeError, msgspec.DecodeError) as error:
        raise StoreError(
            f"The store in {session.shown} is damaged: its state cannot be read ({error}). "
            "Restore it from a backup."
        ) from None


@functools.lru_cache(maxsize=64)
def _checked(row: tuple[Any, ...]) -> State:
    state = State(*row)
    _ = state.settings, state.built, state.failure, state._hasher
    return state


@functools.lru_cache(maxsize=64)
def settings_in(text: str) -> StoredSettings:
    return msgspec.json.decode(text, type=StoredSettings)


def nonce() -> int:
    """From the system, since an application may seed `random` alike in every process."""
    return int.from_bytes(os.urandom(8)) >> 2


def note_changes(
    session: Session, sizes: Mapping[int, int], items: Mapping[int, str] | None = None
) -> None:
    """Each person has gained so many events: for the one item that `items` gives, or for any."""
    change, item_of = nonce(), (items or {}).get
    rows = ((key, item_of(key, ""), change, size) for key, size in sizes.items())
    session.insert("changes", ("person", "item", "nonce", "size"), rows)


def revise(session: Session) -> int:
    """Begin a new revision, which every process sees at its next read. Returns its number."""
    note_changes(session, {NO_ONE: 0})
    (revision,) = session.column(
        "UPDATE {state} SET revision_id = ?, revision = revision + 1 RETURNING revision", nonce()
    )
    return int(revision)


def save_settings(session: Session, old: StoredSettings, new: StoredSettings) -> None:
    """`old` was read with the lock."""
    if new != old:
        session.run("UPDATE {state} SET settings = ?, revision_id = ?", as_json(new), nonce())
        # Shelves are no part of a table, so a change to them calls for no rebuild.
        served = {name: getattr(old, name) for name in ("shelves", "experiments", "reports")}
        if msgspec.structs.replace(new, **served) != old:
            revise(session)


def put_shelf(session: Session, name: str, shelf: Shelf | None) -> None:
    old = read_state(session, lock=True).settings
    save_settings(session, old, old.with_shelf(name, shelf))


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def configure(session: Session, options: Mapping[str, Any]) -> None:
    old = read_state(session, lock=True).settings
    new = old.with_options(options)
    if new.scale < old.scale and old.lowest_rating is not None:
        (highest,) = session.column("SELECT max(value) FROM {events} WHERE type = ?", RATING)
        if highest is not None and highest > new.scale * (1 + 1e-6):
            raise InputError(f"The scale cannot be {new.scale:g}: a rating here is {highest:g}.")
    save_settings(session, old, new)

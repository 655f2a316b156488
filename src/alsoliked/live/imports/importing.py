"""An import from its reading to its commit. Polars is imported only once there is one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from alsoliked.data.fields import Fields
from alsoliked.errors import InputError
from alsoliked.files.options import ReadOptions
from alsoliked.files.report import Reading
from alsoliked.live.db.items import entries_of, known_items
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import configure, read_state, save_settings
from alsoliked.live.events import items, people
from alsoliked.live.events.checking import required_id
from alsoliked.live.imports import validation
from alsoliked.live.settings import StoredSettings
from alsoliked.notices import notice


class Imported(NamedTuple):
    added: int = 0
    repeated: int = 0
    """Rows that the store has already, or once had and took back."""
    forgotten: int = 0
    """Rows left out because their user was forgotten."""
    items: int = 0
    """Catalogue entries added or changed."""


class Import(NamedTuple):
    """What has been read and checked, as far as it can be without the store."""

    reading: Reading | None
    edits: items.Edits
    users: dict[str, Fields]
    options: Mapping[str, Any]
    how: ReadOptions
    replace_catalog: bool
    force: bool

    @classmethod
    def read(
        cls,
        source: Any,
        catalog: Any,
        users: Any,
        how: ReadOptions,
        options: Mapping[str, Any],
        replace_catalog: bool,
        force: bool,
    ) -> "Import":
        from alsoliked.files.catalog.reading import read_catalog
        from alsoliked.files.reading import read_events

        if replace_catalog and catalog is None:
            raise InputError("To replace the catalogue, give the new one as catalog (--catalog).")
        if source is None and catalog is None and users is None:
            raise InputError(
                "Give something to import: events, a catalogue (--catalog) or people (--users)."
            )
        reading, edits, profiles = None, [], {}
        if catalog is not None:
            entries = read_catalog(catalog, how, may_be_empty=replace_catalog)
            is_named = (how.available_column or "none").lower() != "none"
            edits = items.edits_in(
                entries, is_named or not entries.available.all(), replace_catalog
            )
        if users is not None:
            from alsoliked.files.catalog.people import read_people

            found = read_people(users, how)
            names = (required_id(name, "user") for name in found.users.texts)
            profiles = dict(zip(names, found.fields, strict=True))
        if source is not None:
            validation.check(reading := read_events(source, how, to_store=True))
        return cls(reading, edits, profiles, options, how, replace_catalog, force)

    def applied_to(self, settings: StoredSettings) -> StoredSettings:
        """The settings as they will be after this import. It may refuse what they do not allow."""
        settings = settings.with_options(self.options)
        return validation.settings_for(settings, self.reading.events) if self.reading else settings

    def write(self, session: Session) -> Imported:
        from alsoliked.live.imports import loading

        # Refuse before the long work, but hold the settings only for the moment at its end.
        self.applied_to(read_state(session).settings)
        counts = loading.Counts()
        if self.reading is not None:
            counts = loading.load(session, self.reading, self.how, self.force)
        if self.users:
            changed = people.set_fields(session, self.users, imported=True)
            notice(f"Set the fields of {changed:,} user(s).")
        configure(session, self.options)
        old = read_state(session, lock=True).settings
        save_settings(session, old, new := self.applied_to(old))
        edits = self.edits
        if self.replace_catalog:
            edits = edits + items.withdrawals(session, [item for item, _ in edits], self.force)
        imported = Imported(*counts, items.edit(session, edits))
        _tell(old, new)
        silent = known_items(session, [item for item, edit in edits if "available" not in edit])
        if held := sum(not entry.available for entry in entries_of(session, silent).values()):
            notice(
                f"{held:,} item(s) of this catalogue stay unavailable. To let it decide that, "
                "name its column with available_column (--available-column)."
            )
        return imported


def _tell(old: StoredSettings, new: StoredSettings) -> None:
    if types := sorted(
        name for name in set(new.types) - set(old.types) if not new.resolved.rules.knows(name)
    ):
        notice(
            f"New types of event, which each weigh 1: {', '.join(types[:20])}"
            f"{', ...' * (len(types) > 20)}. Set weights (--weight TYPE=POINTS) to change that."
        )
    if new.scale != old.scale:
        notice(f"Ratings in this store are now out of {new.scale:g}. Set scale (--scale) if not.")

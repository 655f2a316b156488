"""An import from its reading to its commit. Polars is imported only once there is one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from alsoliked.errors import InputError
from alsoliked.files.options import ReadOptions
from alsoliked.files.report import Reading
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import configure, read_state, save_settings
from alsoliked.live.events import items
from alsoliked.live.imports import admission
from alsoliked.live.settings import StoredSettings
from alsoliked.notices import notice


class Imported(NamedTuple):
    added: int = 0
    repeated: int = 0
    """Rows that the store had already."""
    forgotten: int = 0
    """Rows left out because their user was forgotten."""
    items: int = 0
    """Catalogue entries added or changed."""


class Delivery(NamedTuple):
    """An import that has been read and checked, as far as it can be without the store."""

    reading: Reading | None
    edits: items.Edits
    options: Mapping[str, Any]
    how: ReadOptions
    force: bool

    @classmethod
    def read(
        cls, source: Any, catalog: Any, how: ReadOptions, options: Mapping[str, Any], force: bool
    ) -> "Delivery":
        from alsoliked.files.catalog.reading import read_catalog
        from alsoliked.files.reading import read_events
        from alsoliked.live.imports import exact

        if source is None and catalog is None:
            raise InputError("Give something to import: events, a catalogue (--catalog) or both.")
        edits = []
        if catalog is not None:
            entries = exact.catalog(read_catalog(catalog, how), catalog, how)
            is_named = (how.available_column or "none").lower() != "none"
            edits = items.edits_in(entries, is_named or not entries.available.all())
        reading = None
        if source is not None:
            reading = exact.events(read_events(source, how, to_store=True), source, how)
            admission.check(reading)
        return cls(reading, edits, options, how, force)

    def settled(self, settings: StoredSettings) -> StoredSettings:
        settings = settings.with_options(self.options)
        return admission.admitting(settings, self.reading.events) if self.reading else settings

    def write(self, session: Session) -> Imported:
        from alsoliked.live.imports import importing

        # Refuse before the long work, but hold the settings only for the moment at its end.
        self.settled(read_state(session).settings)
        counts = (0, 0, 0)
        if self.reading is not None:
            counts = importing.add(session, self.reading, self.how, self.force)
        configure(session, self.options)
        old = read_state(session, lock=True).settings
        save_settings(session, old, new := self.settled(old))
        imported = Imported(*counts, items.edit(session, self.edits))
        _tell(old, new)
        silent = [item for item, fields in self.edits if "available" not in fields]
        if held := sum(not entry.available for entry in items.entries_of(session, silent).values()):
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

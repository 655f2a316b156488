"""What one call is to write, and the ways in which an event makes way for another."""

import time

from alsoliked.live.db.events import IMPORTED, IMPORTED_AND_RECORDED, Cause, StoredEvent, Tombstone
from alsoliked.live.events.identity import is_mark, quantity


class Edits:
    def __init__(self) -> None:
        self.added: dict[int, StoredEvent] = {}
        self.deleted: dict[int, StoredEvent] = {}
        self.tombstones: list[Tombstone] = []
        self.spent: set[str] = set()

    def _completed(
        self, staying: list[StoredEvent], leaving: list[StoredEvent]
    ) -> list[StoredEvent]:
        """An account of a line that has no revenue, or no time, does not erase the other's."""
        completed = staying
        revenues = [event.revenue for event in leaving if event.revenue is not None]
        if revenues and all(event.revenue is None for event in staying):
            each = sum(revenues) / (quantity(leaving) or 1)
            completed = [event._replace(revenue=each * quantity([event])) for event in completed]
        times = [event.time for event in leaving if event.time is not None]
        if times and all(event.time is None for event in staying):
            completed = [event._replace(time=min(times)) for event in completed]
        for event in () if completed is staying else completed:
            self._rewrite(event)
        return completed

    def _replace_return(self, exported: StoredEvent, other: StoredEvent) -> None:
        """It keeps an id of its own, by which the next export will know it."""
        if exported.revenue is None:
            exported = exported._replace(revenue=other.revenue)
        if other.imported != IMPORTED:
            exported = exported._replace(imported=IMPORTED_AND_RECORDED)
        self._rewrite(exported)
        self._merge_into([exported] if exported.id is None else [], [other])

    def _merge_into(
        self, staying: list[StoredEvent], leaving: list[StoredEvent]
    ) -> list[StoredEvent]:
        """Two accounts of one thing. What was recorded with an id can still be undone by it."""
        for event in leaving:
            self._delete(event)
        staying = list(staying)
        for place, event in enumerate(event for event in leaving if event.id is not None):
            heir = staying[place] if place < len(staying) else None
            is_recorded = event.imported != IMPORTED
            if heir and (heir.id is None or (is_recorded and heir.imported == IMPORTED)):
                imported = IMPORTED_AND_RECORDED if is_recorded and heir.imported else heir.imported
                renamed = heir._replace(id=event.id, id_hash=event.id_hash, imported=imported)
                self._delete(heir)
                if heir.id_hash is not None and is_mark(heir):
                    self.spent.add(heir.id_hash)
                self.added[heir.arrival] = staying[place] = renamed
            elif is_recorded or is_mark(event):
                self.spent.add(event.id_hash or "")
        return staying

    def _bury(self, event: StoredEvent, cause: Cause) -> None:
        self._delete(event)
        self.tombstones.append(Tombstone(*event[:6], cause, time.time()))
        if event.id_hash is not None:
            self.spent.add(event.id_hash)

    def _rewrite(self, event: StoredEvent) -> None:
        self._delete(event)
        self.added[event.arrival] = event

    def _delete(self, event: StoredEvent) -> None:
        self.added.pop(event.arrival, None)
        if event.arrival > 0:
            self.deleted[event.arrival] = event

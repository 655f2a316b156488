"""Giving a person their variant of a shelf, and counting the list that they get."""

import time
from contextlib import suppress
from typing import Any

from alsoliked.errors import InputError
from alsoliked.live.db import showings
from alsoliked.live.db.database import Database
from alsoliked.live.db.state import NO_ONE, State
from alsoliked.live.errors import StoreError
from alsoliked.live.outcomes import list_ids
from alsoliked.live.outcomes.counting import Counts
from alsoliked.live.outcomes.settings import Experiment
from alsoliked.notices import notice
from alsoliked.ranking.results import Page
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.shelves.shelving import Fill, NamedShelves


class Split:
    """A running experiment, as this process serves it."""

    def __init__(self, name: str, experiment: Experiment, shelf: Shelf) -> None:
        self.experiment, self.shelf, self._key = experiment, shelf, list_ids.shelf_key(name)
        self._revision = experiment.revision
        self._carried: dict[int, int] = {}
        try:
            self.shelves = experiment.applied_to(shelf)
        except InputError as error:
            notice(f'The variants of "{name}" no longer fit it, so it is served as it is. {error}')
            self.shelves = []

    def variant_of(self, person: int, state: State, database: Database) -> int:
        if state.revision > self._revision:
            with suppress(StoreError):
                for key, variant in database.use(
                    showings.variants_since, self._key, self._revision
                ):
                    if variant in (None, self.experiment.drawn_for(key)):
                        self._carried.pop(key, None)
                    else:
                        self._carried[key] = variant
                self._revision = state.revision
        carried = self._carried.get(person)
        return self.experiment.drawn_for(person) if carried is None else carried


class Server:
    def __init__(self, database: Database) -> None:
        self._database, self.counts = database, Counts(database)
        self._splits: dict[str, Split] = {}

    def serve(
        self, state: State, person: int, shelves: NamedShelves, fill: Fill, is_counted: bool
    ) -> list[Page]:
        """A shelf with no name is a draft, and is not counted. Nor is any if `fill` fails."""
        now, revision, chosen = time.time(), state.revision, shelves
        entries: list[tuple[int, Split, int]] = []
        for place, (name, shelf) in enumerate(shelves):
            if name in state.settings.experiments and (split := self.split(state, name, shelf)):
                variant = 0 if person == NO_ONE else split.variant_of(person, state, self._database)
                entries.append((place, split, variant))
        if entries:
            chosen = shelves.copy()
            for place, split, variant in reversed(entries):
                if (own := split.shelves[variant]) is None:
                    del chosen[place]
                else:
                    chosen[place] = chosen[place][0], own
        pages = fill(chosen)
        for page in pages if is_counted else ():
            if page.name is not None:
                key = list_ids.shelf_key(page.name)
                items: list[Any] = [result.id for result in page]
                page.id = list_ids.issue(state.salt, key, person, now, items)
                self.counts.show((key, person, revision, now, items, len(page.fallbacks)))
        for place, split, variant in entries:
            if split.shelves[variant] is None:
                pages.insert(place, Page((), shelves[place][0]))
            pages[place].variant = split.experiment.names[variant]
            if is_counted and person != NO_ONE:
                self.counts.enter(split.experiment.seed, person, revision, now, variant)
        return pages

    def split(self, state: State, name: str, shelf: Shelf) -> Split | None:
        if (experiment := state.settings.experiments.get(name)) is None or experiment.stopped:
            self._splits.pop(name, None)
            return None
        split = self._splits.get(name)
        if split is None or (split.experiment, split.shelf) != (experiment, shelf):
            split = self._splits[name] = Split(name, experiment, shelf)
        return split if split.shelves else None

"""Giving a person their variant of a shelf, and counting the list that they get."""

import time
from contextlib import suppress
from operator import attrgetter

from alsoliked.errors import InputError
from alsoliked.live.db import showings
from alsoliked.live.db.database import Database
from alsoliked.live.db.state import NO_ONE, State
from alsoliked.live.errors import StoreError
from alsoliked.live.outcomes import list_ids
from alsoliked.live.outcomes.counting import Counts
from alsoliked.live.outcomes.settings import Experiment
from alsoliked.live.outcomes.tallying import Entry
from alsoliked.notices import notice
from alsoliked.ranking.results import Page
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.shelves.shelving import Fill, NamedShelves

_ID = attrgetter("id")

Variant = tuple[Shelf | None, str | None, Entry | None]
"""The shelf that a person gets, if any, its variant's name, and their entry in the experiment."""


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
        self._variants = [
            (own, experiment.names[number], (experiment.seed, number))
            for number, own in enumerate(self.shelves)
        ]

    def variant_of(self, person: int, state: State, database: Database) -> Variant:
        if person == NO_ONE:
            return *self._variants[0][:2], None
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
        return self._variants[self.experiment.drawn_for(person) if carried is None else carried]


class Server:
    def __init__(self, database: Database) -> None:
        self._database, self.counts = database, Counts(database)
        self._splits: dict[str, Split] = {}

    def serve(
        self, state: State, person: int, shelves: NamedShelves, fill: Fill, is_counted: bool
    ) -> list[Page]:
        """A shelf with no name is a draft, and is not counted. Nor is any if `fill` fails."""
        now, experiments = time.time(), state.settings.experiments
        chosen: NamedShelves = []
        variants: list[tuple[str | None, Variant]] = []
        for name, shelf in shelves:
            variant: Variant = shelf, None, None
            if name in experiments:
                split = self._splits.get(name)
                if not (split and split.experiment is experiments[name] and split.shelf is shelf):
                    split = self.split(state, name, shelf)
                if split is not None and split.shelves:
                    variant = split.variant_of(person, state, self._database)
            if variant[0] is not None:
                chosen.append((name, variant[0]))
            variants.append((name, variant))
        pages = fill(chosen)
        for place, (name, (own, label, entry)) in enumerate(variants):
            if own is None:
                pages.insert(place, Page((), name))
            page = pages[place]
            page.variant = label
            if is_counted and name is not None:
                key, items = list_ids.shelf_key(name), tuple(map(_ID, page))
                if has_list := own is not None:
                    page.id = list_ids.issue(state.salt, key, person, now, items)
                source = key, state.revision, entry, has_list
                self.counts.show(source, (person, now, items, len(page.fallbacks)))
        return pages

    def split(self, state: State, name: str, shelf: Shelf) -> Split | None:
        if (experiment := state.settings.experiments.get(name)) is None or experiment.stopped:
            self._splits.pop(name, None)
            return None
        split = self._splits.get(name)
        if split is None or (split.experiment, split.shelf) != (experiment, shelf):
            split = self._splits[name] = Split(name, experiment, shelf)
        # Equal ones, read again. `serve` can then tell at a glance that they have not changed.
        split.experiment, split.shelf = experiment, shelf
        return split if split.shelves else None

"""The methods of a store that count its shelves, report on them and experiment with them."""

import os
import time
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from alsoliked.data.event_types import PURCHASE, meaning_of
from alsoliked.data.ids import Id
from alsoliked.errors import InputError, suggestion
from alsoliked.live.db import showings
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.live.db.state import nonce, read_state, save_settings
from alsoliked.live.outcomes import reporting, retention
from alsoliked.live.outcomes.list_ids import shelf_key
from alsoliked.live.outcomes.results import Report
from alsoliked.live.outcomes.serving import Server
from alsoliked.live.outcomes.settings import (
    Experiment,
    ReportSettings,
    checked_shares,
    checked_variants,
)
from alsoliked.live.refresh.freshness import Freshness
from alsoliked.ranking.results import Page
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.shelves.shelving import Fill, NamedShelves, Shelving, shelf_named
from alsoliked.ranking.stages.request import at_least


class Measuring(Shelving):
    _database: Database
    _freshness: Freshness
    _server: Server

    def served(self, shelves: NamedShelves, user: Id | None, fill: Fill) -> list[Page]:
        state, person = self._freshness.keyed(user)
        return self._server.serve(state, person, shelves, fill, self.counts_shelves)

    def shelf_forms(self, name: str) -> list[Shelf]:
        (shelf,) = super().shelf_forms(name)
        split = self._server.split(self._freshness.latest_state(), name, shelf)
        return [shelf, *filter(None, split.shelves if split else ())]

    def flush(self) -> None:
        """Write this process's counts of lists shown now, and not within the second."""
        self._server.counts.flush()

    def report(
        self, shelf: str, *, days: int | None = None, output: str | os.PathLike[str] | None = None
    ) -> Report:
        """What a shelf showed and earned, ever or in the last `days`, and its experiment.

        Print it to read it. With `output` it is also written there, as a web page with plots.
        """
        days = None if days is None else at_least(1, days, "days")
        self._server.counts.catch_up_briefly()
        with self._database.reading() as session:
            settings = read_state(session).settings
            shelf_named(shelf, settings.shelves)
            report = reporting.report(session, settings, shelf, days)
        if output is not None:
            from alsoliked.live.outcomes.page import write_page

            write_page(report, output)
        return report

    def configure_reports(
        self, *, credit_days: float | None = None, keep_days: int | None = None
    ) -> ReportSettings:
        """Change how long a click earns credit, or how long detail is kept. Returns both."""

        def change(session: Session) -> ReportSettings:
            old = read_state(session, lock=True).settings
            new = old.reports.changed(credit_days=credit_days, keep_days=keep_days)
            save_settings(session, old, replace(old, reports=new))
            return new

        settings = self._database.write(change)
        retention.prune_now(self._database)
        return settings

    def experiment(
        self,
        shelf: str,
        variants: Mapping[str, Mapping[str, Any] | None],
        *,
        shares: Mapping[str, float] | None = None,
        goal: str = PURCHASE,
    ) -> bool:
        """Split people among variants of a shelf. Returns False if just this is already running.

        A variant is the settings in which it differs from the shelf, or None for no list. `shares`
        are by name, and equal by default. A person converts by having an event of type `goal`.
        """
        settings = self._database.use(read_state).settings
        base = shelf_named(shelf, settings.shelves)
        changes = checked_variants(variants, base)
        if not isinstance(goal, str) or goal.lower() not in settings.types:
            hint = suggestion(str(goal)[:100], list(filter(None, settings.listed_types)))
            raise InputError(f"The goal {goal!r:.100} is not a type of event. {hint}")
        plan = changes, checked_shares(shares, list(changes)), meaning_of(goal.lower())
        for variant in filter(None, Experiment(*plan, 0, 0, 0).applied_to(base)):
            self.check_shelf(variant)

        def start(session: Session) -> bool:
            session.take_turn(showings.TURN)
            state = read_state(session, lock=True)
            shelf_named(shelf, (old := state.settings).shelves)
            if (running := old.experiments.get(shelf)) and running.stopped is None:
                if (running.variants, running.shares, running.goal) == plan:
                    return False
                raise InputError(f'The shelf "{shelf}" has another experiment. Stop that first.')
            showings.clear_entrants(session, shelf_key(shelf))
            new = Experiment(*plan, nonce(), state.revision, time.time())
            save_settings(session, old, replace(old, experiments=old.experiments | {shelf: new}))
            return True

        return self._database.write(start)

    def stop_experiment(self, shelf: str, *, adopt: str | bool = False) -> str | None:
        """Give everyone the shelf again. The result stays in its report.

        `adopt` names a variant to make the shelf, or is True for the winner. Returns that name.
        """
        if adopt is True and (result := self.report(shelf).experiment) is not None:
            if result.winner is None:
                raise InputError(f"Nothing was stopped: name a variant to adopt. {result.verdict}")
            adopt = result.winner

        def stop(session: Session) -> None:
            old = read_state(session, lock=True).settings
            base = shelf_named(shelf, old.shelves)
            if (experiment := old.experiments.get(shelf)) is None or adopt is True:
                raise InputError(f'The shelf "{shelf}" has no experiment.')
            new = old.with_experiment_stopped(shelf)
            if adopt is not False:
                new = new.with_shelf(shelf, _adopted(experiment, adopt, base))
            save_settings(session, old, new)

        self._database.write(stop)
        return adopt if isinstance(adopt, str) else None


def _adopted(experiment: Experiment, name: str, shelf: Shelf) -> Shelf:
    if name not in experiment.names:
        hint = suggestion(str(name)[:100], experiment.names)
        raise InputError(f"Unknown variant {name!r:.100}. {hint}")
    if (changes := experiment.variants[name]) is None:
        raise InputError(f'"{name}" is no list. Adopt none, and take the shelf off your pages.')
    return shelf.changed(**changes)

"""Making a shelf's report from one moment of the store."""

import datetime
import time
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from alsoliked.data.event_types import PURCHASE
from alsoliked.live.db import credits, showings
from alsoliked.live.db.credits import Purchase, Scope
from alsoliked.live.db.items import entries_of
from alsoliked.live.db.session import Row, Session
from alsoliked.live.db.showings import Tally
from alsoliked.live.outcomes import earnings, verdicts
from alsoliked.live.outcomes.crediting import CLOCK_SLACK_SECONDS
from alsoliked.live.outcomes.list_ids import shelf_key
from alsoliked.live.outcomes.results import Figures, ItemCount, Report
from alsoliked.live.outcomes.retention import first_kept_day
from alsoliked.live.outcomes.settings import DAY, Experiment
from alsoliked.live.outcomes.statistics import Sample
from alsoliked.live.settings import StoredSettings

TOP_ITEMS = 10
_EPOCH, _LAST_DAY = datetime.date(1970, 1, 1), 2**30


def report(session: Session, settings: StoredSettings, name: str, days: int | None) -> Report:
    now, shelf, experiment = time.time(), shelf_key(name), settings.experiments.get(name)
    if experiment and (experiment.stopped or now) < first_kept_day(settings) * DAY:
        experiment = None
    span = range(0 if days is None else max(0, int(now // DAY) - days + 1), _LAST_DAY)
    shown = showings.tallies(session, shelf, span.start)
    # A day's margin, as an export may date an order before the list that it was credited to.
    first = min(shown, default=now // DAY) * DAY
    since = min(first, experiment.started if experiment else now) - DAY
    ends = (experiment.stopped or now + CLOCK_SLACK_SECONDS) if experiment else None
    scope = Scope(shelf, since, settings.reports.credit_days * DAY, ends)
    lines = earnings.purchases(session, settings, scope)
    earned = earnings.by_day(session, shelf, span, lines)
    known = shown.keys() | earned.keys()
    tallies = {
        day: _sum([shown.get(day, Tally()), earned.get(day, Tally())])
        for day in range(min(known, default=1), max(known, default=0) + 1)
    }
    total = _sum(tallies.values())
    comparison = None
    if experiment is not None:
        samples = _samples(session, settings, experiment, scope, lines)
        comparison = verdicts.compare(experiment, samples, now)
    return Report(
        name,
        _figures(None, total._replace(people=total.last_seen)),
        [_figures(str(_EPOCH + datetime.timedelta(day)), tally) for day, tally in tallies.items()],
        _titled(session, showings.most_shown(session, shelf, span.start, TOP_ITEMS)),
        _titled(session, credits.most_clicked(session, shelf, span, TOP_ITEMS)),
        comparison,
    )


def _sum(tallies: Iterable[Tally]) -> Tally:
    return Tally._make(map(sum, zip(Tally(), *tallies, strict=True)))


def _figures(day: str | None, tally: Tally) -> Figures:
    # A list's click may be written before the list is.
    click_rate = tally.clicked / max(1, tally.lists, tally.clicked)
    earned = tally.clicks, click_rate, tally.purchases, round(tally.revenue, 6)
    return Figures(day, tally.people, tally.lists, *earned, tally.fallbacks / max(1, tally.results))


def _titled(session: Session, rows: Sequence[Row]) -> list[ItemCount]:
    titles = {
        item: one.title for item, one in entries_of(session, [row[0] for row in rows]).items()
    }
    return [ItemCount(item, titles.get(item), count) for item, count in rows]


def _samples(
    session: Session,
    settings: StoredSettings,
    experiment: Experiment,
    scope: Scope,
    lines: Iterable[Purchase],
) -> dict[str, Sample]:
    spent: list[Counter[int]] = [Counter() for _ in experiment.names]
    for line in lines:
        if line.variant is not None:
            spent[line.variant][line.person] += line.revenue or 0  # type: ignore[assignment]
    converted = dict(enumerate(map(len, spent)))
    if experiment.goal != PURCHASE:
        types = earnings.types_meaning(settings, experiment.goal)
        converted = dict(credits.variants_of_doers(session, scope, types))
    assert scope.experiment_ends is not None
    people = showings.count_entrants(session, scope.shelf, len(spent), scope.experiment_ends)
    revenues = [np.fromiter(filter(None, totals.values()), float) for totals in spent]
    return {
        name: Sample(people[number], converted.get(number, 0), revenues[number])
        for number, name in enumerate(experiment.names)
    }

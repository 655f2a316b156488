"""The scorers of the questions about time, and what to say where the data cannot answer one."""

import numpy as np

from alsoliked.data.event_types import meaning_of
from alsoliked.data.events import clean_type
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Id
from alsoliked.data.weighing import REFUSALS, REFUSED
from alsoliked.errors import InputError, suggestion
from alsoliked.kernels.weighing import BLOCKED
from alsoliked.models.scorer import Scorer
from alsoliked.models.sequence.recent import Recent
from alsoliked.ranking.parameters import Types
from alsoliked.ranking.questions import Questions
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.ranking.stages.request import several

NO_ORDER = (
    "up_next needs to know in which order people met their items, and here nobody has two steps. "
    "Name the column of times with time_column (--time-column), or of places in a sequence with "
    "position_column (--position-column)."
)
NO_TIMES = (
    "trending needs times, and the events have none. Name their column with time_column "
    "(--time-column), or ask for popular."
)
FIT_AGAIN = "This model was saved without the order and the types of its events. Fit it again."


class TimedQuestions(Questions):
    # Whether an unknown item or category is a mistake. In a live store it may just be new.
    _strict = True

    def _lacking(self, message: str, instead: Scorer) -> Scorer:
        raise InputError(message)

    def timeline_for(self, user: Id) -> tuple[Snapshot, Histories]:
        snapshot, history = self.snapshot_for(user)
        return snapshot, snapshot.with_timeline(history)

    def _up_next(self, snapshot: Snapshot) -> Scorer:
        engine, preferences = snapshot.engine, snapshot.data.preferences
        if preferences.has_order:
            return snapshot.on_demand("up_next")
        if not preferences.summary.keeps_order:
            return self._lacking(FIT_AGAIN, engine.scorer)
        # A store's people may be yet to take their second step.
        is_young = not self._strict and (preferences.is_dated or not len(preferences.users))
        return engine.scorer if is_young else self._lacking(NO_ORDER, engine.scorer)

    def _buy_again(self, snapshot: Snapshot) -> Scorer:
        snapshot.check_has_people("what to buy again")
        if snapshot.data.preferences.summary.keeps_order:
            return snapshot.on_demand("buy_again")
        return self._lacking(FIT_AGAIN, snapshot.nothing)

    def _trending(self, snapshot: Snapshot) -> Scorer:
        preferences = snapshot.data.preferences
        if preferences.is_dated:
            return snapshot.engine.trending
        is_empty = not (self._strict or len(preferences.users))
        return snapshot.nothing if is_empty else self._lacking(NO_TIMES, snapshot.popularity)

    def _recent(self, user: Id, types: Types) -> tuple[Snapshot, Scorer, Histories]:
        (snapshot, history), names = self.timeline_for(user), None
        snapshot.check_has_people("a history")
        data, summary = snapshot.data, snapshot.data.preferences.summary
        if types is not None:
            names = set(map(clean_type, several(types)))
            if len(summary.types) > 1 and not summary.keeps_order:
                return snapshot, self._lacking(FIT_AGAIN, snapshot.nothing), history
            for name in sorted(names - set(summary.types)) if self._strict else ():
                if not data.rules.knows(name):
                    raise InputError(
                        f'No event has the type "{name}". {suggestion(name, summary.types)}'
                    )
        # What they hid or disliked is left out, unless that is what they ask for.
        barred = 0 if set(map(meaning_of, names or ())) & set(REFUSALS) else BLOCKED
        flags = np.where(history.flags & REFUSED, barred, 0).astype(np.uint8)
        return snapshot, Recent(snapshot.engine.own_items, names), history._replace(flags=flags)

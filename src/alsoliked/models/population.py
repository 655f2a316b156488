"""What the default model needs to know of everyone: sums over people, and some to learn from."""

from collections.abc import Callable

from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.models.ease.evidence import Evidence, EvidenceHere, Weighting
from alsoliked.models.sequence.clock import Clock
from alsoliked.models.sequence.transitions import Transitions


class Population:
    """People who are all in this process. A cluster's subclass adds up blocks of them."""

    is_sampled = False

    def __init__(self, preferences: Preferences) -> None:
        self.preferences = preferences

    @property
    def count(self) -> int:
        return len(self.preferences.users)

    @property
    def likers(self) -> Array:
        return self.preferences.popularity

    @property
    def sample(self) -> Preferences:
        """Those to learn a few weights from: everyone, unless `is_sampled`."""
        return self.preferences.for_tables

    def summed(self, work: Callable[[Preferences], list[Array]]) -> list[Array]:
        """`work` gives sums over any share of the people."""
        return work(self.preferences)

    def clock(self, is_first: bool) -> Clock:
        """Over everyone's likes, at the first event of each or at the last."""
        return Clock.over(self.preferences.for_tables, is_first)

    def transitions(self) -> Transitions:
        return Transitions(self.preferences.for_tables.histories, len(self.preferences.items))

    def evidence(self, weighting: Weighting, terms: CSR) -> Evidence:
        return EvidenceHere(self.preferences, weighting, terms)

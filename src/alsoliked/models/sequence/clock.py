"""Recent counts, on a clock that ticks with each like.

Ages in days would let one stray date or a quiet year fade everything. On this clock each is one
more moment, and an import stamped with a single time is one long moment.
"""

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import Array, Mask

# Nobody's likes tick more than this share of the clock, or this many times if that is more.
MOST_SHARE, MOST_TICKS = 0.01, 20
# Where little happens the days tick too, up to a limit for each silence.
TICKS_A_DAY, LONGEST_SILENCE = 1.5, 42
# Old moments are merged, so that each spans at most this share of its age.
RESOLUTION = 0.005


class Clock:
    """Over some likes: who, which item, and how many days ago. One with no time is the oldest."""

    def __init__(self, people: Array, items: Array, ages: Array, width: int) -> None:
        self.people, self.items, self.width = people, items, width
        # A time over a day past the newest is a clock's mistake.
        self.ages = np.where(ages > -1, ages, np.float32(np.inf))
        sizes = np.bincount(people).clip(1)
        self._ticks = np.minimum(1, max(MOST_TICKS, MOST_SHARE * len(ages)) / sizes)

    @classmethod
    def of(cls, histories: Histories, ages: Array, width: int) -> "Clock":
        """Over the histories' likes. `ages` has one for each entry."""
        liked = histories.preferences > 0
        people = histories.weighted.per_entry(np.arange(histories.height, dtype=np.int32))
        return cls(people[liked], histories.items[liked], ages[liked], width)

    def where(self, kept: Mask) -> "Clock":
        return Clock(self.people[kept], self.items[kept], self.ages[kept], self.width)

    def __len__(self) -> int:
        return len(self.ages)

    @lazy
    def oldest(self) -> Array:
        """The age in days of the oldest like of each moment, newest moment first."""
        count = int(np.log(len(self) + 1) / RESOLUTION) + 2
        ranks = np.geomspace(1, max(1, len(self)), count).round().astype(int) - 1
        return np.unique(np.sort(self.ages)[ranks[: count * bool(len(self))]])

    @lazy
    def _moments(self) -> tuple[Array, Array, Array]:
        """Each like's moment, and each moment's age in ticks and its length."""
        moments = self.oldest.searchsorted(self.ages)
        lengths = np.bincount(moments, self._ticks[self.people], len(self.oldest))
        days = np.minimum(self.oldest, np.finfo(np.float32).max)
        silences = np.diff(days, prepend=days[:1]).clip(max=LONGEST_SILENCE) * TICKS_A_DAY
        return moments, (lengths + silences).cumsum() - lengths, lengths

    def counts(self, half_life: float) -> Array:
        """Each item's people, fading by half in so many ticks. A busy person counts for less."""
        if not len(self):
            return np.zeros(self.width)
        moments, ages, lengths = self._moments
        rate = np.log(2) / half_life
        # The likes of one moment share the mean of the fading over its length.
        fading = np.exp(-rate * ages) * -np.expm1(-rate * lengths) / (rate * lengths)
        weights = fading.take(moments)
        sums = np.bincount(self.people, weights) * self._ticks
        shares = self._ticks / np.sqrt(1 + sums)
        weights *= shares.take(self.people)
        counts = np.bincount(self.items, weights, self.width)
        return np.asarray(counts * (sums.sum() / counts.sum()))

    def cut(self, share: float) -> float:
        """The age up to which the latest `share` of the ticks run. No moment is split."""
        ends = self._moments[2].cumsum()
        return float(self.oldest[max(ends.searchsorted(share * ends[-1], "right") - 1, 0)])

    def days(self, ticks: float) -> float:
        """How long the latest so many ticks took."""
        _, ages, lengths = self._moments
        dated = np.isfinite(self.oldest)
        return float(np.interp(ticks, (ages + lengths)[dated], self.oldest[dated]))

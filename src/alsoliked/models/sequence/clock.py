"""Recent counts, on a clock that ticks with each like.

Ages in days would let one stray date or a quiet year fade everything. On this clock each is one
more moment, and an import stamped with a single time is one long moment.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.kernels.arrays import Array, Mask
from alsoliked.kernels.fading import add_faded
from alsoliked.kernels.sorting import places_among

# Nobody's likes tick more than this share of the clock, or this many times if that is more.
MOST_SHARE, MOST_TICKS = 0.01, 20
# Where little happens the days tick too, up to a limit for each silence.
TICKS_A_DAY, LONGEST_SILENCE = 1.5, 42
# Old moments are merged, so that each spans at most this share of its age.
RESOLUTION = 0.005
_NO_WORTHS = np.empty(0, np.float32)


class Moments(NamedTuple):
    """Stretches of the past, newest first."""

    oldest: Array
    """The age in days of each one's oldest like."""
    likes: Array
    lengths: Array
    """In ticks."""

    @classmethod
    def of_all(cls, parts: Sequence["Moments"]) -> "Moments":
        """From those of different people."""
        ages, likes, lengths = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(ages, kind="stable")
        ends = likes[order].cumsum().searchsorted(_last_ranks(int(likes.sum())), "right")
        oldest = np.unique(ages[order[ends]])
        places = oldest.searchsorted(ages)
        return cls(oldest, np.bincount(places, likes).astype(int), np.bincount(places, lengths))

    @property
    def ages(self) -> Array:
        """In ticks."""
        days = np.minimum(self.oldest, np.finfo(np.float32).max)
        silences = np.diff(days, prepend=days[:1]).clip(max=LONGEST_SILENCE) * TICKS_A_DAY
        return np.asarray((self.lengths + silences).cumsum() - self.lengths)


def _last_ranks(likes: int) -> Array:
    count = int(np.log(likes + 1) / RESOLUTION) + 2
    ranks: Array = np.geomspace(1, max(1, likes), count).round().astype(int) - 1
    return ranks[: count * bool(likes)]


class Clock:
    """Over some likes: who, which item, and how many days ago. One with no time is the oldest.

    `worths` are their votes, 1 each by default. `among` is the number of all likes, where these
    are those of only some people.
    """

    def __init__(
        self,
        people: Array,
        items: Array,
        ages: Array,
        width: int,
        worths: Array | None = None,
        among: int = 0,
    ) -> None:
        self.people, self.items, self.width, self.worths = people, items, width, worths
        # A time over a day past the newest is a clock's mistake.
        self.ages = np.where(ages > -1, ages, np.float32(np.inf))
        sizes = np.bincount(people).clip(1)
        self._ticks = np.minimum(1, max(MOST_TICKS, MOST_SHARE * (among or len(ages))) / sizes)

    @classmethod
    def of(cls, histories: Histories, ages: Array, within: Preferences, among: int = 0) -> "Clock":
        """Over the histories' likes. `ages` has one for each entry.

        A purchase is a whole vote and a view a part of one, so that a trend is dear to fake.
        """
        liked = histories.preferences > 0
        people = histories.weighted.per_entry(np.arange(histories.height, dtype=np.int32))
        whole = min(1, max(map(within.rules.weight, within.summary.types), default=1)) or 1
        worths = np.minimum(histories.preferences[liked] / np.float32(whole), 1)
        likes = people[liked], histories.items[liked], ages[liked]
        return cls(*likes, len(within.items), None if worths.min(initial=1) == 1 else worths, among)

    @classmethod
    def over(cls, preferences: Preferences, is_first: bool, among: int = 0) -> "Clock":
        """At the first event of each like, or at the last."""
        histories = preferences.histories
        ages = histories.ages
        if is_first:
            ages = histories._replace(timelines=preferences.timelines).first_ages
        assert ages is not None
        return cls.of(histories, ages, preferences, among)

    def where(self, kept: Mask, ages: Array | None = None) -> "Clock":
        """Some of the likes, at other `ages` if those are given for all."""
        ages, worths = self.ages if ages is None else ages, self.worths
        worths = None if worths is None else worths[kept]
        return Clock(self.people[kept], self.items[kept], ages[kept], self.width, worths)

    def __len__(self) -> int:
        return len(self.ages)

    @property
    def likers(self) -> Array:
        return np.bincount(self.items, minlength=self.width)

    @property
    def votes_ever(self) -> Array:
        return np.bincount(self.items, self.worths, self.width)

    def likers_since(self, age: float) -> Array:
        return np.bincount(self.items[self.ages <= age], minlength=self.width)

    @lazy
    def moments(self) -> Moments:
        oldest, places = self._placed
        likes = np.bincount(places)
        if self._ticks.min(initial=1) == 1:
            return Moments(oldest, likes, likes.astype(float))
        return Moments(oldest, likes, np.bincount(places, self._ticks[self.people]))

    @lazy
    def _placed(self) -> tuple[Array, Array]:
        oldest = np.unique(np.sort(self.ages)[_last_ranks(len(self))])
        return oldest, places_among(oldest, self.ages)

    def counts(self, half_life: float) -> Array:
        """Each item's people, fading by half in so many ticks. A busy person counts for less."""
        return self.counts_at([half_life])[0]

    def counts_at(self, half_lives: Iterable[float]) -> list[Array]:
        if not len(self):
            return [np.zeros(self.width) for _ in half_lives]
        return [sums[:-1] * (sums[-1] / sums[:-1].sum()) for sums in self.votes(half_lives)]

    def votes(self, half_lives: Iterable[float], whole: Moments | None = None) -> list[Array]:
        """For each half-life, every item's votes and then what they are to be scaled to in all."""
        places = self._placed[1] if whole is None else places_among(whole.oldest, self.ages)
        moments, rates = whole or self.moments, np.log(2) / np.fromiter(half_lives, float)
        ages, lengths = moments.ages[:, None], moments.lengths[:, None]
        # The likes of one moment share the mean of the fading over its length.
        fading = np.exp(-rates * ages) * -np.expm1(-rates * lengths) / (rates * lengths)
        people, items = (np.asarray(each, np.int32) for each in (self.people, self.items))
        likes = people, places, _NO_WORTHS if self.worths is None else self.worths, fading
        ticks = self._ticks[:, None].repeat(len(rates), axis=1)
        sums, votes = np.zeros(ticks.shape), np.zeros((self.width + 1, len(rates)))
        add_faded(people, *likes, ticks, sums)
        add_faded(items, *likes, ticks / np.sqrt(1 + sums), votes)
        votes[-1] = sums.sum(axis=0)
        return list(votes.T.copy())

    def cut(self, share: float) -> float:
        """The age up to which the latest `share` of the ticks run. No moment is split."""
        oldest, ends = self.moments.oldest, self.moments.lengths.cumsum()
        return float(oldest[max(ends.searchsorted(share * ends[-1], "right") - 1, 0)])

    def days(self, ticks: float) -> float:
        """How long the latest so many ticks took; 0 if no like has a time."""
        moments = self.moments
        if not (dated := np.isfinite(moments.oldest)).any():
            return 0
        ends = moments.ages + moments.lengths
        return float(np.interp(ticks, ends[dated], moments.oldest[dated]))

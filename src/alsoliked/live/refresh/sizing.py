"""Which stores are small enough to rebuild at every read. By size, so every machine agrees."""

import numpy as np

from alsoliked.data.catalog import Catalog, Entry
from alsoliked.kernels.arrays import Array
from alsoliked.models.als.settings import ALS
from alsoliked.models.ease.settings import EASE
from alsoliked.models.settings import Model

SMALL_SECONDS = 0.05
MOST_EVENTS = 100_000
"""No store with more is small."""


def is_small(
    model: Model, history_sizes: Array, items: int, catalog: Catalog | None, learns_time: bool
) -> bool:
    """Whether reading and fitting should take about 50 ms."""
    events, people = int(history_sizes.sum()), len(history_sizes)
    pairs = float(np.square(history_sizes.clip(max=items), dtype=float).sum())
    seconds = 2e-7 * events + 3e-6 * people + 3e-6 * items + 6e-10 * pairs
    if catalog is not None:
        seconds += 1e-5 * len(catalog.entries) + 1e-7 * sum(map(_letters, catalog.entries))
    if learns_time:
        seconds += 1e-6 * events
    if isinstance(model, EASE):
        seconds += 1.5e-8 * items**2 + 1.2e-11 * items**3
    elif isinstance(model, ALS):
        rounds = model.iterations * model.factors
        seconds += rounds * (1.5e-9 * events + 5e-10 * model.factors * (people + items))
    return events <= MOST_EVENTS and seconds <= SMALL_SECONDS


def _letters(entry: Entry) -> int:
    """Those that are read and split into terms."""
    return sum(map(len, (entry.title or "", entry.text or "", *entry.categories, *entry.tags)))

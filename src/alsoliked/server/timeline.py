"""Counting events by calendar period, in UTC."""

import numpy as np

from alsoliked.kernels.arrays import Array
from alsoliked.server.replies import Period

MAX_PERIODS = 150
_UNITS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
# NumPy's weeks start on a Thursday, as 1970 did.
_TO_THURSDAY = np.timedelta64(3, "D")
_YEAR_1, _YEAR_9999 = -62_135_596_800, 253_370_764_800


def timeline(seconds: Array) -> tuple[str, list[Period]]:
    """The finest period that gives a readable number of bars, and the bars, empty ones too."""
    if not len(seconds):
        return "day", []
    times = seconds.clip(_YEAR_1, _YEAR_9999).astype("datetime64[s]")
    for name, unit in _UNITS.items():
        shift = _TO_THURSDAY * (name == "week")
        first, last = (np.array([times.min(), times.max()]) + shift).astype(f"datetime64[{unit}]")
        if (last - first).astype(int) < MAX_PERIODS:
            break
    totals = np.bincount(((times + shift).astype(first.dtype) - first).astype(int))
    firsts: Array = np.arange(first, last + 1) - shift
    starts = np.datetime_as_string(firsts, "s", "UTC")
    return name, [
        {"start": start, "events": int(total)}
        for start, total in zip(starts.tolist(), totals, strict=True)
    ]

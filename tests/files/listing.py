"""Events as plain tuples, to compare with what a file says."""

import math

import pytest

from alsoliked.errors import InputError
from alsoliked.files.options import ReadOptions
from alsoliked.files.reading import read_events


def read(source, **options):
    return read_events(source, ReadOptions(**options))


def column(events, name):
    values = getattr(events, name)
    if values is None:
        return [events.types[0] if name == "type" else None] * len(events)
    if name in ("value", "time"):
        return [None if math.isnan(value) else value for value in values.tolist()]
    labels = events.types if name == "type" else getattr(events, f"{name}s").labels
    return [None if number < 0 else labels[number] for number in values]


def rows(source, fields="user item type value", **options):
    events = read(source, **options).events
    found = list(zip(*(column(events, name) for name in fields.split()), strict=True))
    return found if " " in fields else [row[0] for row in found]


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return str(caught.value)

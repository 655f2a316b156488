"""What was read, and how it was understood."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from alsoliked.data.events import Events


@dataclass
class SourceReport:
    """One file, query, frame or iterable."""

    name: str
    form: dict[str, str] = field(default_factory=dict)
    """Its format and, for text, its encoding, separator and header."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column chosen for each role."""
    unused: list[str] = field(default_factory=list)
    rows: int = 0
    """Rows kept."""
    events: int = 0
    without_user: int = 0
    """Rows kept for their basket alone."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
    remarks: list[str] = field(default_factory=list)
    """Guesses that the user should know of."""
    implied_types: set[str] = field(default_factory=set)
    """The types that were given by option or implied by other columns, and not read."""
    nobodies: set[str] = field(default_factory=set)
    """The users' ids that stood for no one, such as NA."""
    has_item_lists: bool = False
    fingerprint: int = 0
    """For a store, a hash of all the source's rows, before later sources revise any."""


@dataclass
class Report:
    sources: list[SourceReport]

    @property
    def rows(self) -> int:
        return sum(source.rows for source in self.sources)

    @property
    def without_user(self) -> int:
        return sum(source.without_user for source in self.sources)

    @property
    def reasons(self) -> Counter[str]:
        return sum((source.skipped for source in self.sources), Counter())

    @property
    def skipped(self) -> int:
        return self.reasons.total()


@dataclass
class Reading:
    """Events in the order of their sources: `report.sources[k].events` of them from each."""

    events: Events
    report: Report
    find_event_ids: Callable[[], list[str | None] | None] = lambda: None
    void: list[Events] = field(default_factory=list)
    """Lines of orders that did not stand, which a store may hold from when they did."""

    @classmethod
    def of(cls, events: Events, name: str, format: str) -> Reading:
        """Events that came whole, with no rows to choose among."""
        source = SourceReport(name, {"format": format}, rows=len(events), events=len(events))
        return cls(events, Report([source]))

    @cached_property
    def event_ids(self) -> list[str | None] | None:
        """Each event's own id, or None if no source has any. Made on first use."""
        return self.find_event_ids()

    @property
    def type_is_implied(self) -> NDArray[np.bool_]:
        """Which events the source itself gives no type."""
        implied, numbers = np.zeros(len(self.events), bool), self.source_numbers
        for types in {frozenset(source.implied_types) for source in self.report.sources}:
            alike = np.array([source.implied_types == types for source in self.report.sources])
            implied |= alike[numbers] & self.events.of_types(list(types))
        return implied

    @property
    def source_numbers(self) -> NDArray[np.int32]:
        """For each event, its position in `report.sources`."""
        counts = [source.events for source in self.report.sources]
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

"""The rules of `identity`, applied to the events of one call."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable
from typing import Any

from alsoliked.data.events import UNTYPED
from alsoliked.live.db.events import (
    IMPORTED,
    IMPORTED_AND_RECORDED,
    Cause,
    Pair,
    StoredEvent,
    Tombstone,
)
from alsoliked.live.events.edits import Edits
from alsoliked.live.events.identity import (
    TICKS,
    IdClash,
    Line,
    content,
    details,
    is_mark,
    is_order_line,
    is_outdated,
    is_return,
    line_of,
    may_share_an_id,
    moment,
    overrules,
    quantity,
    same_return,
    stored_forms,
)


class Reconciliation(Edits):
    """One call's events beside the stored ones that they may touch, and what is to be written.

    `is_replay` says that they come from an export which has been imported before, and so is no
    later than any. `type_is_implied` has the arrivals of those whose type is not in their file,
    and `unread` is as in `stored_forms`.
    """

    def __init__(
        self,
        is_replay: bool = False,
        type_is_implied: Container[int] = (),
        unread: Collection[str] | None = None,
    ) -> None:
        super().__init__()
        self.repeated = self.taken_back = self.overruled = 0
        self._is_replay, self._type_is_implied = is_replay, type_is_implied
        self._unread = unread
        self._matched: set[int] = set()
        self._marks: dict[Pair, list[StoredEvent]] = defaultdict(list)
        self._orders: dict[Line, list[StoredEvent]] = defaultdict(list)
        self._returns: dict[Pair, list[StoredEvent]] = defaultdict(list)
        self._contents: dict[tuple[Any, ...], list[StoredEvent]] = defaultdict(list)
        self._old_marks: dict[Pair, list[Tombstone]] = defaultdict(list)
        self._old_lines: dict[Line, set[Cause]] = defaultdict(set)
        self._old_contents: Counter[tuple[Any, ...]] = Counter()
        self._removed_until: dict[tuple[int, str, str], float] = {}

    def without_retries(
        self,
        events: Iterable[StoredEvent],
        known: Iterable[StoredEvent],
        spent: Container[str],
        may_be_one: Callable[[int, int], bool],
    ) -> list[StoredEvent]:
        """The events that have no id, or a new one. `known` are stored under the others' ids."""
        by_id = {event.id_hash: event for event in known}
        fresh: dict[int, StoredEvent] = {}
        for event in events:
            if event.id_hash is None:
                fresh[event.arrival] = event
            elif event.id_hash in spent:
                self.taken_back += 1
            elif (held := by_id.setdefault(event.id_hash, event)) is event:
                fresh[event.arrival] = event
            elif not may_share_an_id(event, held, may_be_one):
                raise IdClash(event)
            elif self._corrects(event, held):
                is_news = event.value is not None and content(event)[2] != content(held)[2]
                self.repeated += not is_news
                if is_return(held) and held.imported != IMPORTED:
                    event = event._replace(imported=IMPORTED_AND_RECORDED)
                by_id[event.id_hash] = event = event._replace(person=held.person)
                if fresh.pop(held.arrival, None):
                    fresh[event.arrival] = event
                else:
                    self._delete(held)
                    self.added[event.arrival] = event
            else:
                if not event.imported and held.imported == IMPORTED and is_return(held):
                    self._rewrite(held._replace(imported=IMPORTED_AND_RECORDED))
                self._matched.add(held.arrival)
                self.repeated += 1
        return list(fresh.values())

    def _corrects(self, event: StoredEvent, held: StoredEvent) -> bool:
        is_edited = (
            (held.type == UNTYPED and event.type != UNTYPED)
            or (not held.imported and is_order_line(held) and details(event) != details(held))
            or event.revenue not in (None, held.revenue)
            or (event.value not in (None, held.value) and content(event)[2] != content(held)[2])
        )
        may_edit = bool(event.imported) and not self._is_replay
        return is_edited and may_edit and not is_outdated([event], [held])

    def consider(self, stored: Iterable[StoredEvent], tombstones: Iterable[Tombstone]) -> None:
        """Take in what the store has for the pairs of person and item that are to come."""
        is_reread = self._type_is_implied or self._unread is not None
        for event in stored:
            if event.arrival in self.deleted:
                continue
            is_free = event.arrival not in self._matched
            if is_mark(event):
                self._marks[event[:2]].append(event)
            elif is_free and event.basket is not None:
                self._orders[line_of(event)].append(event)
            if is_free and is_return(event):
                self._returns[event[:2]].append(event)
            if is_free and is_reread and not is_order_line(event):
                self._contents[event.type, *content(event)].append(event)
        for old in tombstones:
            if old.cause == "cancelled" or is_order_line(old):
                self._old_lines[line_of(old)].add(old.cause)
                continue
            self._old_contents[old.type, *content(old)] += 1
            if is_mark(old):
                self._old_marks[old[:2]].append(old)
            if old.cause == "removed" or (old.cause == "undone" and is_mark(old)):
                latest = self._removed_until.get(old[:3], -math.inf)
                self._removed_until[old[:3]] = max(latest, old.until)

    def receive(self, events: Iterable[StoredEvent]) -> None:
        """Events that are no retries, all recorded or all imported.

        A recorded mark with no time is made now, and so is later than any.
        """
        lines: dict[Line, list[StoredEvent]] = defaultdict(list)
        for event in events:
            if self._was_taken_back(event):
                self.taken_back += 1
                if event.id_hash is not None and not event.imported:
                    self.spent.add(event.id_hash)
                continue
            for form in self._forms(event)[1:] if self._contents else ():
                if self._contents[form]:
                    self._delete(held := self._contents[form].pop())
                    if held in (standing := self._marks.get(held[:2], [])):
                        standing.remove(held)
                    self.repeated += 1
                    if event.id is None:
                        event = event._replace(id=held.id, id_hash=held.id_hash)
                    break
            if is_mark(event):
                self._receive_mark(event)
            else:
                self.added[event.arrival] = event
                if is_order_line(event):
                    lines[line_of(event)].append(event)
                elif event[:2] in self._returns and is_return(event):
                    self._receive_return(event)
        for line, given in lines.items():
            self._receive_line(given, list(filter(is_order_line, self._orders.get(line, ()))))

    def _forms(self, event: StoredEvent) -> list[tuple[Any, ...]]:
        return stored_forms(event, event.arrival in self._type_is_implied, self._unread)

    def _was_taken_back(self, event: StoredEvent) -> bool:
        causes = self._old_lines.get(line_of(event), ())
        if "cancelled" in causes or not event.imported:
            return "cancelled" in causes
        if causes and is_order_line(event):
            return True
        if not self._old_contents:
            return False
        for form in self._forms(event):
            until = self._removed_until.get((event.person, event.item, form[0]), -math.inf)
            # A row with no time may be as old as any, unless a new id or order shows otherwise.
            is_new = event.time is None and (event.id is not None or is_order_line(event))
            if moment(event) <= until * TICKS > -math.inf and not is_new:
                return True
            if event.id is None and self._old_contents[form] > 0:
                self._old_contents[form] -= 1
                return True
        return False

    def _receive_mark(self, mark: StoredEvent) -> None:
        standing = self._marks[mark[:2]]
        if mark.time is None and not mark.imported:
            # Another machine's clock may be ahead of this one's.
            later = (other.time + 10 / TICKS for other in standing if other.time is not None)
            mark = mark._replace(time=max([time.time(), *later]))
        elif any(overrules(old, mark) for old in self._old_marks[mark[:2]]) or any(
            overrules(other, mark) for other in standing if other.type != mark.type
        ):
            self.overruled += 1
            self._bury(mark, "overruled")
            return
        for other in standing:
            if other.type == mark.type and not overrules(mark, other):
                self.repeated += 1
                standing[standing.index(other)] = self._merge_into([other], [mark])[0]
                return
        overruled = [other for other in standing if overrules(mark, other)]
        for other in overruled:
            standing.remove(other)
            if other.type != mark.type:
                self._bury(other, "overruled")
        self.added[mark.arrival] = mark
        standing += self._merge_into([mark], [one for one in overruled if one.type == mark.type])

    def _receive_return(self, given: StoredEvent) -> None:
        held = [one for one in self._returns[given[:2]] if one.arrival not in self.deleted]
        if self._is_of_purchase(given):
            # Another number may be a credit note's, but not if the item was bought under both.
            own = line_of(given)
            held = [one for one in held if line_of(one) == own or not self._is_of_purchase(one)]
        if same := same_return(given, held):
            self.repeated += 1
            self._replace_return(*((given, same) if given.imported else (same, given)))

    def _is_of_purchase(self, event: StoredEvent) -> bool:
        return any(map(is_order_line, self._orders.get(line_of(event), ())))

    def _receive_line(self, given: list[StoredEvent], held: list[StoredEvent]) -> None:
        way = given[0].imported
        if all(event.id for event in given):
            # Ids from one source tell its events apart.
            held = [event for event in held if not (event.id and event.imported == way)]
        if all(event.type == UNTYPED for event in (*given, *held)):
            # The basket may be a visit, in which an item is met at several times.
            held = [event for event in held if moment(event) in map(moment, given)]
        if not held:
            return
        is_same = Counter(map(details, given)) == Counter(map(details, held))
        is_stale = all(event.imported for event in held) and self._is_replay
        if not way or is_stale or is_outdated(given, held) or (is_same and held[0].imported):
            self.repeated += len(given)
            self._merge_into(self._completed(held, given), given)
        else:
            self.repeated += len(given) * (quantity(given) == quantity(held))
            self._merge_into(self._completed(given, held), held)

    def cancel(self, lines: Iterable[Line], is_final: bool) -> None:
        """A payment that failed may yet go through, but a refund is final."""
        for line in lines:
            for event in [*self._refunds_of(line), *self._orders.pop(line, ())]:
                self._delete(event)
                if is_final and event.id_hash is not None:
                    self.spent.add(event.id_hash)
            if is_final and "cancelled" not in self._old_lines[line]:
                person, item, basket = line
                self.tombstones.append(
                    Tombstone(person, item, UNTYPED, None, None, basket, "cancelled", time.time())
                )

    def _refunds_of(self, line: Line) -> list[StoredEvent]:
        """Those recorded under no order of the item's, for which this was the last purchase."""
        if not (returns := [one for one in self._returns.get(line[:2], ()) if not one.imported]):
            return []
        of_pair = (held for other, held in self._orders.items() if other[:2] == line[:2])
        bought = sorted((one for held in of_pair for one in held if is_order_line(one)), key=moment)
        return [
            refund
            for refund in returns
            if line_of(refund) not in map(line_of, bought)
            and [line_of(one) for one in bought if moment(one) <= moment(refund)][-1:] == [line]
        ]

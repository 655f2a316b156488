"""Things happen once. In whatever order the store is told of them, it ends with the same events."""

import os
import random
from datetime import UTC, datetime
from functools import partial
from graphlib import TopologicalSorter

import polars as pl
import pytest

SEEDS = int(os.environ.get("ALSOLIKED_SEEDS", 8))
ACCOUNTS, ITEMS = ["ada", "bo", "cy"], ["tea", "jam", "oat"]
GUESTS = {"guest 1": "ada", "guest 2": "bo"}
CLEARS = {"like": ["dislike", "hide"], "dislike": ["like", "hide"], "hide": [], "bookmark": []}
COLUMNS = {"user": str, "item": str, "type": str, "quantity": float, "time": int, "order": str}
START, DAY = 1_700_000_000, 86_400


class History:
    """What happened, the steps that tell a store of it, and what each step must wait for.

    A removal waits until what it removes has arrived by some way. Nothing else is in order but
    the first import of an export and of its correction.
    """

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.steps, self.after, self.events = [], {}, []
        for number, day in enumerate(chance.sample(range(60), 40)):
            self.happen(number, START + day * DAY)
        self.exports()
        self.merges = {
            guest: self.step("merge", guest, account, after=self.records(user=guest))
            for guest, account in GUESTS.items()
        }
        self.left = [
            event | {"user": GUESTS.get(event["user"], event["user"])} for event in self.events
        ]
        self.left = [event for event in self.left if not self.is_overruled(event)]
        self.corrections()
        self.removals()

    def step(self, method, *arguments, after=(), **named):
        self.steps.append(lambda store: getattr(store, method)(*arguments, **named))
        self.after[len(self.steps) - 1] = set(after)
        return len(self.steps) - 1

    def happen(self, number, time):
        choice = self.chance.choice
        kind = choice(["view", "view", "purchase", "purchase", "purchase", *CLEARS])
        event = {"user": choice([*ACCOUNTS, *GUESTS]), "item": choice(ITEMS), "type": kind}
        is_line = kind == "purchase"
        event |= {"quantity": choice([1, 2]) if is_line else None, "time": time}
        event["ways"] = ways = choice([{"record"}, {"export"}, {"record", "export"}])
        order = f"#00{number}" if "export" in ways else str(number)
        event |= {"order": order if is_line else None, "id": f"e{number}"}
        # An export knows a line by its order and a mark by its item, but a view only by its id.
        event["event_id"] = choice([None, f"x{number}", event["id"]])
        if kind == "view" and "record" in ways:
            event["event_id"] = event["id"]
        event["firsts"] = []
        if "record" in ways:
            told = {name: event[name] for name in ("user", "item", "type", "id")}
            told |= {"value": event["quantity"], "basket": number if is_line else None}
            late = 5 * (is_line and "export" in ways)
            event["record"] = self.step("record", **told, time=time + late)
            event["firsts"].append(event["record"])
            self.step("record", **told, after=event["firsts"])
            self.step("record_many", [told, told], after=event["firsts"])
        self.events.append(event)

    def export(self, events, after=(), **changes):
        rows = [
            {name: event[name] for name in (*COLUMNS, "event_id")} | changes for event in events
        ]
        frame = pl.DataFrame(rows, COLUMNS | {"event_id": str, "status": str})
        imported = partial(self.step, "import_events", frame, refresh=False)
        imported(after=[first := imported(after=after)])
        return first

    def exports(self):
        exported = [event for event in self.events if "export" in event["ways"]]
        for share in (exported[::2], exported[1::2], self.chance.sample(exported, 9)):
            step = self.export(share)
            for event in share:
                event.setdefault("exports", []).append(step)
        for event in exported:
            event["firsts"] = event["firsts"] or [self.chance.choice(event["exports"])]

    def matching(self, events, **fields):
        return [event for event in events if all(event[name] == fields[name] for name in fields)]

    def records(self, **fields):
        return [
            event["record"] for event in self.matching(self.events, **fields) if "record" in event
        ]

    def is_overruled(self, event):
        return event["type"] in CLEARS and any(
            other["time"] > event["time"]
            and event["type"] in [other["type"], *CLEARS[other["type"]]]
            for other in self.matching(self.left, user=event["user"], item=event["item"])
            if other["type"] in CLEARS
        )

    def corrections(self):
        lines = [event for event in self.events if event["order"] and "exports" in event]
        corrected, refunded = self.chance.sample(lines, 2)
        self.export([corrected], corrected["exports"], quantity=7)
        self.matching(self.left, id=corrected["id"])[0]["quantity"] = 7
        self.export([refunded], status="refunded")
        self.drop(id=refunded["id"])

    def drop(self, **fields):
        self.left = [event for event in self.left if not self.matching([event], **fields)]

    def arrived(self, item):
        firsts = (
            step for event in self.matching(self.events, item=item) for step in event["firsts"]
        )
        return [*firsts, *self.merges.values()]

    def removals(self):
        chance = self.chance
        for event in chance.sample(self.left, 5):
            which = {name: event[name] for name in ("user", "item", "type")}
            if "record" in event and event["type"] not in CLEARS and chance.random() < 0.5:
                self.step("undo", event["id"], after=self.arrived(event["item"]))
                self.drop(id=event["id"])
            else:
                self.step("remove", **which, after=self.arrived(event["item"]))
                self.drop(**which)
        if chance.random() < 0.5:
            self.step("prune", before=(cutoff := START + 10 * DAY - 10), after=self.records())
            self.left = [event for event in self.left if event["time"] >= cutoff]
        if chance.random() < 0.5:
            self.step("delete_item", "oat", after=self.records(item="oat"))
            self.drop(item="oat")
        if chance.random() < 0.5:
            self.step("forget", "bo", after=[*self.records(user="bo"), self.merges["guest 2"]])
            self.drop(user="bo")

    def in_some_order(self):
        (order := TopologicalSorter(self.after)).prepare()
        ready = []
        while order.is_active():
            ready = sorted([*ready, *order.get_ready()])
            order.done(step := ready.pop(self.chance.randrange(len(ready))))
            yield self.steps[step]

    def expected(self):
        dated = (
            event | {"time": datetime.fromtimestamp(event["time"], UTC)} for event in self.left
        )
        return sorted(
            (tuple(event[name] for name in COLUMNS) for event in dated), key=lambda row: row[4]
        )


@pytest.mark.parametrize(
    ("target", "seed"),
    [(("sqlite", "postgres")[seed % 2], seed) for seed in range(SEEDS)],
    indirect=["target"],
)
def test_any_order_ends_in_the_same_events(connect, seed):
    history = History(seed)
    for namespace in "ab":
        store = connect(namespace=namespace, auto_refresh=False)
        for step in history.in_some_order():
            step(store)
        assert store.export().drop("id").sort("time").rows() == history.expected()
        assert store.status().events == len(history.left)

"""Whatever is done to a store, it answers as `fit` does on a plain list of what should be left."""

import os
import random

import pytest

import alsoliked
from alsoliked.data.catalog import Catalog, Entry
from alsoliked.data.events import Events
from alsoliked.data.ids import Ids
from alsoliked.live.refresh import event_columns as columns
from alsoliked.live.refresh import fetching, training_data

SEEDS = int(os.environ.get("ALSOLIKED_SEEDS", 8))
USERS, ITEMS = [f"u{n}" for n in range(7)], [f"i{n}" for n in range(9)]
FIELDS = ("user", "item", "type", "value", "time", "basket")
CLEARS = {"like": ["dislike", "hide"], "dislike": ["like", "hide"], "hide": [], "bookmark": []}
MODELS = [
    alsoliked.EASE(),
    alsoliked.ItemKNN(measure="jaccard", neighbors=2),
    alsoliked.UserKNN(),
    alsoliked.ALS(factors=3, iterations=2),
    alsoliked.Blend(inputs=[{"weight": 2}, {"measure": "jaccard"}]),
    alsoliked.Popular(),
]


class Game:
    """Each `do_` method makes one move on the store and on the lists that stand for it."""

    def __init__(self, store, seed):
        self.store, self.chance = store, random.Random(seed)
        self.events, self.entries, self.exports, self.left = [], {}, [], set()
        self.sent, self.removed = [], set()
        self.model, self.rules, self.clock = MODELS[seed % len(MODELS)], {"scale": 5}, 1.6e9
        store.configure(self.model)

    def event(self, kinds=("view", "purchase", "play", "rating", "", *CLEARS)):
        self.clock += 40_000
        choice = self.chance.choice
        kind = choice(kinds)
        value = choice([0, 2, 3.5, 5] if kind == "rating" else [None, None, 3, -1])
        baskets = [f"o{self.clock:.0f}"] if kind in ("purchase", "") else ["b1", "b2"]
        return {
            "user": choice(USERS),
            "item": choice(ITEMS),
            "type": kind,
            "value": None if kind in CLEARS else value,
            "time": self.clock,
            "basket": choice([None, None, *baskets]),
            "id": choice([None, f"e{self.clock:.0f}"]),
        }

    def add(self, event):
        if event["type"] in CLEARS:
            for kind in [event["type"], *CLEARS[event["type"]]]:
                self.drop(user=event["user"], item=event["item"], type=kind)
        self.events.append(event)
        self.sent.append(event)

    def drop(self, **fields):
        before = len(self.events)
        self.events = [event for event in self.events if not fields.items() <= event.items()]
        return before - len(self.events)

    def do_record(self):
        self.store.record(**(event := self.event()))
        self.add(event)

    def do_batch(self):
        self.store.record_many(events := [self.event() for _ in range(8)])
        for event in events:
            self.add(event)

    def do_retry(self):
        """Of all that ever had an id, whatever has become of it."""
        sent = [event for event in self.sent + self.exports if event["id"]]
        assert self.store.record_many(sent) == 0

    def do_basket(self):
        items, event = self.chance.sample(ITEMS, 3), self.event(["purchase"])
        event |= {"user": self.chance.choice([None, event["user"]]), "value": None, "id": None}
        basket = self.store.add_basket(items, user=event["user"], time=event["time"], id=self.clock)
        self.events += [event | {"item": item, "basket": basket} for item in items]

    def do_import(self):
        """A few new rows, after all that were imported before, whatever has become of them."""
        users = [user for user in USERS if user not in self.left] or ["someone"]
        new = [self.event(["purchase", "wish"]) | {"user": self.chance.choice(users)} for _ in "ab"]
        # The clock is years behind, so a removal reaches the rows that come after it as well.
        for event in new:
            if event["item"] in self.removed:
                event["item"] = f"new {self.clock:.0f}"
        new += [new[0]] * (new[0]["id"] is None)
        old = self.exports
        rows = [{**event, "value": event["value"], "event_id": event["id"]} for event in old + new]
        rows = [{name: row[name] for name in (*FIELDS, "event_id")} for row in rows]
        assert self.store.import_events(rows, refresh=False).added == len(new)
        self.events += new
        self.exports += new

    def do_undo(self):
        if ids := [event["id"] for event in self.events if event["id"]]:
            assert self.store.undo(chosen := self.chance.choice(ids)) == self.drop(id=chosen)

    def do_remove(self):
        if owned := [event for event in self.events if event["user"]]:
            event = self.chance.choice(owned)
            which = {name: event[name] for name in ("user", "item", "type")}
            assert self.store.remove(**which) == self.drop(**which)
            self.removed.add(event["item"])

    def do_prune(self):
        cutoff = self.clock - 40_000 * 45
        self.store.prune(before=cutoff)
        self.events = [event for event in self.events if event["time"] >= cutoff]

    def do_describe(self):
        item, choice = self.chance.choice([*ITEMS, "unsold"]), self.chance.choice
        fields = choice([{"categories": (choice("ab"),)}, {"title": choice(["red", "blue"])}])
        fields |= choice([{}, {"available": False}, {"available": True}])
        self.store.set_item(item, **fields)
        self.entries[item] = self.entries.get(item, {}) | fields

    def do_delete(self):
        item = self.chance.choice(ITEMS)
        assert self.store.delete_item(item) == self.drop(item=item)
        self.entries.pop(item, None)
        self.removed.add(item)

    def do_merge(self):
        guest, account = self.chance.sample(USERS, 2)
        self.store.merge(guest, account)
        self.left.add(guest)
        events, self.events = sorted(self.events, key=lambda event: event["time"]), []
        for event in events:
            self.add(event | {"user": account} if event["user"] == guest else event)

    def do_forget(self):
        user = self.chance.choice(USERS)
        assert self.store.forget(user) == self.drop(user=user)
        self.left.add(user)

    def do_configure(self):
        self.model = self.chance.choice(MODELS)
        self.rules["weights"] = {"view": self.chance.choice([0.1, 2])}
        self.rules["half_life"] = self.chance.choice([None, 10])
        self.store.configure(self.model, **self.rules)

    def move(self):
        moves = [name for name in dir(self) if name.startswith("do_")] + ["do_batch", "do_record"]
        getattr(self, self.chance.choice(moves))()

    def fitted(self):
        events = Events.from_columns(*([event[name] for event in self.events] for name in FIELDS))
        items = sorted(self.entries)
        catalog = Catalog(Ids(items), [Entry(**self.entries[item]) for item in items])
        return alsoliked.fit(events, self.model, catalog=catalog if items else None, **self.rules)


def answers(recommender, has_ratings, has_baskets):
    lists = [recommender.popular(), recommender.popular(days=5)]
    for user in USERS:
        lists += [recommender.recommend(user), recommender.similar_users(user)]
        lists.append(recommender.history(user))
    for item in (items := recommender.items):
        lists.append(recommender.similar_items(item))
        lists += [recommender.similar_items(item, by="basket")] if has_baskets else []
    scores = {(n, r.id, r.title): r.score for n, results in enumerate(lists) for r in results}
    if has_ratings:
        scores |= {(user,): recommender.predict(user, items[0]) for user in USERS}
    return recommender.users, items, scores


@pytest.mark.parametrize(
    ("target", "seed"),
    [(("sqlite", "postgres")[seed // 2 % 2], seed) for seed in range(SEEDS)],
    indirect=["target"],
)
def test_every_answer_equals_fit(connect, seed, monkeypatch):
    # Both ways of storing columns get their turn: as changes, and as a new base.
    monkeypatch.setattr(training_data, "RECENT_SHARE", 1)
    monkeypatch.setattr(columns, "SLICE_COST", 50 * (seed % 2))
    monkeypatch.setattr(fetching, "PEOPLE_AT_ONCE", 3)
    monkeypatch.setattr(fetching, "ROWS_A_LOOK_UP", 0)
    game, by_hand = Game(connect(), seed), connect(auto_refresh=False)
    game.do_batch()
    for turn in range(12):
        for _ in range(5):
            game.move()
        game.do_record()
        fitted = game.fitted()
        kinds = [any(event["type"] == "rating" for event in game.events)]
        kinds.append(any(event["basket"] for event in game.events))
        users, items, scores = answers(fitted, *kinds)
        for user in USERS:
            offered = {result.id for result in by_hand.recommend(user)}
            assert offered.isdisjoint(reason.id for reason in fitted.history(user))
        if turn % 3:
            (by_hand if turn % 2 else game.store).refresh()
        for store in [game.store, by_hand] if turn % 3 else [game.store]:
            assert answers(store, *kinds) == (users, items, pytest.approx(scores, abs=1e-5))
            assert store.status().events == len(game.events)


def test_a_loaded_table_with_no_baskets_equals_fit(connect, monkeypatch):
    monkeypatch.setattr(training_data, "RECENT_SHARE", 1)
    game = Game(connect(auto_refresh=False), seed=0)
    for count in (90, 2, 2):
        events = [game.event() | {"basket": None} for _ in range(count)]
        game.store.record_many(events)
        for event in events:
            game.add(event)
        game.do_describe()
        game.store.refresh()
        users, items, scores = answers(game.fitted(), True, False)
        loaded = answers(connect(auto_refresh=False), True, False)
        assert loaded == (users, items, pytest.approx(scores, abs=1e-5))

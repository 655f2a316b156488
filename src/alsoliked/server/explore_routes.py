"""Finding people and items, and the figures behind the page's overview."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import replace

from alsoliked.data.catalog import BLANK, Entry, fold
from alsoliked.data.ids import Id, clean_id
from alsoliked.errors import UnknownIdError
from alsoliked.kernels.arrays import Array
from alsoliked.live.store import Store
from alsoliked.models.dataset import Dataset
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.snapshot import Snapshot
from alsoliked.server import replies, requests
from alsoliked.server.access import Access
from alsoliked.server.operations import Operations
from alsoliked.server.searching import Index
from alsoliked.server.timeline import timeline

EXPLORE_ROUTES = Operations()
CURVE_POINTS = 120


@dataclass
class _Cached:
    """What takes a pass over every id or event, and so is worked out once for each table."""

    people: Index | None = None
    items: tuple[Sequence[str | None] | None, Index] | None = None
    """With the titles that it was made from, since a store's change between tables."""
    overview: replies.Overview | None = None


_cache: WeakKeyDictionary[Dataset, _Cached] = WeakKeyDictionary()


@EXPLORE_ROUTES.on("GET", "/v1/search/items", Access.READ, example={"q": "doo"})
def search_items(recommender: Recommender, request: requests.Search) -> replies.Items:
    """The items whose id or title holds some text: closest first, then most liked."""
    snapshot = recommender.snapshot()
    data, titles = snapshot.data, snapshot.titles
    cached = _cache.setdefault(data, _Cached())
    if (known := cached.items) is None or known[0] is not titles:
        texts = [data.items.texts, *([titles] if titles else [])]
        known = cached.items = titles, Index(data.preferences.popularity, *texts)
    present = None
    if len(deleted := _deleted(recommender, snapshot)):
        present = np.ones(len(data.items), bool)
        present[deleted] = False
    found = known[1].page(request.q, present, request.offset, request.n)
    return {"results": [_item(snapshot, number) for number in found]}


@EXPLORE_ROUTES.on("GET", "/v1/search/users", example={"q": "ad"})
def search_users(recommender: Recommender, request: requests.Search) -> replies.People:
    """The people whose id holds some text: closest first, then most active."""
    snapshot = recommender.snapshot()
    users, starts = snapshot.data.users, snapshot.data.preferences.histories.starts
    cached = _cache.setdefault(snapshot.data, _Cached())
    cached.people = cached.people or Index(np.diff(starts), users.texts)
    found = cached.people.page(request.q, snapshot.nameable, request.offset, request.n)
    return {
        "results": [
            {"user": users.labels[n], "items": int(starts[n + 1] - starts[n])} for n in found
        ]
    }


@EXPLORE_ROUTES.on("GET", "/v1/users")
def user(recommender: Recommender, request: requests.OfUser) -> replies.Profile:
    """A person's fields. A stranger has none."""
    return {"user": request.user, "fields": recommender.snapshot().profiles.of(request.user)}


@EXPLORE_ROUTES.on("GET", "/v1/items", Access.READ)
def item(recommender: Recommender, request: requests.OfItem) -> replies.Item:
    """An item's catalogue entry."""
    snapshot = recommender.snapshot()
    number = snapshot.data.items.find(request.item)
    if number >= 0 and number not in _deleted(recommender, snapshot):
        return _item(snapshot, number)
    if isinstance(recommender, Store) and (entry := recommender.item(request.item)):
        return _described(clean_id(request.item), entry, 0)
    raise UnknownIdError(f'Unknown item "{clean_id(request.item)}".')


@EXPLORE_ROUTES.on("GET", "/v1/categories", Access.READ)
def categories(recommender: Recommender, request: requests.Request) -> replies.Categories:
    """The catalogue's categories, in order of name."""
    if (catalog := recommender.snapshot().catalog) is None:
        return {"results": []}
    as_spelled = [
        next(name for name in catalog.entries[items[0]].categories if fold(name) == folded)
        for folded, items in catalog.categories.items()
    ]
    return {"results": sorted(as_spelled, key=fold)}


@EXPLORE_ROUTES.on("GET", "/v1/overview", Access.READ)
def overview(recommender: Recommender, request: requests.Request) -> replies.Overview:
    """Events over time, and the popularity curve."""
    snapshot = recommender.snapshot()
    cached = _cache.setdefault(snapshot.data, _Cached())
    cached.overview = cached.overview or _overview(recommender, snapshot)
    return cached.overview


def _overview(recommender: Recommender, snapshot: Snapshot) -> replies.Overview:
    preferences = snapshot.data.preferences
    likes = np.sort(preferences.popularity[preferences.popularity > 0])[::-1].astype(np.int64)
    ranks = np.unique(np.geomspace(1, max(1, len(likes)), CURVE_POINTS).round())[: len(likes)]
    period, periods = timeline(_times(recommender, snapshot))
    return {
        "pairs": len(preferences.histories.items),
        "period": period,
        "timeline": periods,
        "popularity": [{"rank": int(r), "liked_by": int(likes[int(r) - 1])} for r in ranks],
        "head_share": float(likes[: -(-len(likes) // 10)].sum() / max(1, likes.sum())),
    }


def _times(recommender: Recommender, snapshot: Snapshot) -> Array:
    if isinstance(recommender, Store):
        times = recommender.events().time
        return np.empty(0) if times is None else times[~np.isnan(times)]
    # All that a fitted model keeps is when each person last met each item, in single precision.
    # Rounding stops that from moving midnight into the day before.
    ages, newest = (
        snapshot.data.preferences.histories.ages,
        snapshot.data.preferences.summary.newest,
    )
    if ages is None or newest is None:
        return np.empty(0)
    times = newest - ages[~np.isnan(ages)].astype(np.float64) * 86_400
    return np.asarray(np.round(times / 120) * 120)


def _deleted(recommender: Recommender, snapshot: Snapshot) -> Array:
    """The items that a store has lost since its table was built."""
    gone = recommender.deleted_items if isinstance(recommender, Store) else ()
    numbers = snapshot.data.items.find_all(gone)
    return numbers[numbers >= 0]


def _item(snapshot: Snapshot, number: int) -> replies.Item:
    entry = snapshot.catalog.entries[number] if snapshot.catalog else BLANK
    data = snapshot.data
    if snapshot.available is not None:
        entry = replace(entry, available=bool(snapshot.available[number]))
    return _described(data.items.labels[number], entry, int(data.preferences.popularity[number]))


def _described(item: Id, entry: Entry, liked_by: int) -> replies.Item:
    described: replies.Item = {
        "item": item,
        "title": entry.title,
        "categories": list(entry.categories),
        "tags": list(entry.tags),
        "text": entry.text,
        "group": entry.group,
        "available": entry.available,
        "liked_by": liked_by,
    }
    if entry.fields:
        described["fields"] = entry.fields
    return described

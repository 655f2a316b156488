"""The library's read methods, as operations."""

from typing import Any, cast, get_args

from alsoliked.data.ids import clean_id
from alsoliked.live.events.marks import Mark
from alsoliked.live.store import Store
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.request import several
from alsoliked.ranking.results import as_rows
from alsoliked.server import replies
from alsoliked.server import requests as asks
from alsoliked.server.access import Access
from alsoliked.server.operations import Operations
from alsoliked.server.refusal import Refusal

READS = Operations()


@READS.on("GET POST", "/v1/recommend", Access.READ)
def recommend(recommender: Recommender, ask: asks.Recommend) -> replies.ItemList:
    """The best items for a user, for a guest's cart, or for a user with a cart."""
    if ask.user is None and ask.items is None:
        raise Refusal(400, "user: give a user or a cart. For neither, use /v1/popular.", "user")
    arguments, skipped = ask.arguments(), []
    if ask.items is not None and not isinstance(recommender, Store):
        # The caller is told of unknown items, where the library would tell the log.
        find, cart = recommender.snapshot().data.items.find, list(several(ask.items))
        arguments["items"] = [item for item in cart if find(item) >= 0]
        skipped = [item for item in cart if find(item) < 0]
    rows = as_rows(recommender.recommend(**arguments))
    reply = {"results": rows, "skipped": skipped} if skipped else {"results": rows}
    return cast(replies.ItemList, reply)


@READS.on("GET POST", "/v1/similar-items", Access.READ)
def similar_items(recommender: Recommender, ask: asks.SimilarItems) -> replies.ItemList:
    """What those who liked an item also liked."""
    rows = as_rows(recommender.similar_items(**ask.arguments()))
    return cast(replies.ItemList, {"results": rows})


@READS.on("GET POST", "/v1/similar-users", Access.READ)
def similar_users(recommender: Recommender, ask: asks.SimilarUsers) -> replies.UserList:
    """The people nearest to a user. The reasons are their shared items."""
    rows = as_rows(recommender.similar_users(**ask.arguments()), "user")
    return cast(replies.UserList, {"results": rows})


@READS.on("GET POST", "/v1/popular", Access.READ)
def popular(recommender: Recommender, ask: asks.Popular) -> replies.ItemList:
    """The items that the most people like."""
    return cast(replies.ItemList, {"results": as_rows(recommender.popular(**ask.arguments()))})


@READS.on("GET", "/v1/predict", Access.READ)
def predict(recommender: Recommender, ask: asks.OfPair) -> replies.Prediction:
    """The rating that a user would give an item."""
    return {"user": ask.user, "item": ask.item, "rating": recommender.predict(ask.user, ask.item)}


@READS.on("GET", "/v1/history")
def history(recommender: Recommender, ask: asks.History) -> replies.History:
    """Each item that a user has met, strongest preference first."""
    met = recommender.history(ask.user)
    if ask.only is not None:
        wanted = set(map(clean_id, several(ask.only)))
        met = [each for each in met if str(each.id) in wanted]
    rows: list[dict[str, Any]] = [{"item": each.id, "score": each.score} for each in ask.of(met)]
    for row, each in zip(rows, ask.of(met), strict=True):
        if each.title is not None:
            row["title"] = each.title
    if isinstance(recommender, Store):
        marked = {mark: set(recommender.marked(ask.user, mark)) for mark in get_args(Mark)}
        for row in rows:
            row["marks"] = [mark for mark, items in marked.items() if row["item"] in items]
    return cast(replies.History, {"results": rows, "total": len(met)})

"""The library's read methods, as operations."""

from typing import Any, cast, get_args

from alsoliked.data.ids import clean_id
from alsoliked.live.events.marks import Mark
from alsoliked.live.store import Store
from alsoliked.ranking.questions import QUESTIONS, Question
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.request import several
from alsoliked.ranking.results import as_rows
from alsoliked.server import privacy, replies
from alsoliked.server import requests as asks
from alsoliked.server.access import Access
from alsoliked.server.operations import Operations
from alsoliked.server.refusal import Refusal

READS = Operations()


def route(question: Question, operations: Operations) -> None:
    """Add a question's route, with the request and the reply that its declaration implies."""
    kind, name, lists = asks.listing_for(question.method), question.name, question.lists
    takes_cart = any(each.name == "items" and each.default is None for each in question.parameters)

    def answer(recommender: Recommender, ask: asks.Listing) -> dict[str, Any]:
        arguments, reply = ask.arguments(), {}
        if takes_cart and (skipped := _take_out_unknown(recommender, arguments)):
            reply["skipped"] = skipped
        return {"results": as_rows(getattr(recommender, name)(**arguments), lists), **reply}

    reply = replies.ItemList if lists == "item" else replies.UserList
    answer.__annotations__.update({"ask": kind, "return": reply})
    answer.__name__, answer.__doc__ = name, question.method.__doc__
    access = Access.FULL if question.is_private else Access.READ
    operations.on("GET POST", f"/v1/{question.command}", access)(answer)
    privacy.guard(kind, question)


def _take_out_unknown(recommender: Recommender, arguments: dict[str, Any]) -> list[object]:
    """The caller is told of a cart's unknown items, where the library would tell the log."""
    if "items" not in arguments:
        if "user" not in arguments:
            raise Refusal(400, "user: give a user or a cart. For neither, use /v1/popular.", "user")
        return []
    if isinstance(recommender, Store):
        return []
    find, cart = recommender.snapshot().data.items.find, list(several(arguments["items"]))
    arguments["items"] = [item for item in cart if find(item) >= 0]
    return [item for item in cart if find(item) < 0]


for _question in QUESTIONS.values():
    route(_question, READS)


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

"""The library's read methods, as operations."""

from typing import Any, cast, get_args

from alsoliked.data.ids import Id, clean_id
from alsoliked.live.events.marks import Mark
from alsoliked.live.store import Store
from alsoliked.ranking.questions import QUESTIONS, Question
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.results import as_rows
from alsoliked.ranking.stages.request import several
from alsoliked.server import privacy, replies, requests
from alsoliked.server.access import Access
from alsoliked.server.errors import HTTPError
from alsoliked.server.operations import Operations

READ_ROUTES = Operations()


def route(question: Question, operations: Operations) -> None:
    """Add a question's route, with the request and the reply that its declaration implies."""
    kind, name, lists = requests.listing_for(question.method), question.name, question.lists
    takes_cart = any(each.name == "items" and each.default is None for each in question.parameters)

    def answer(recommender: Recommender, request: requests.Listing) -> dict[str, Any]:
        arguments, reply = request.arguments(), {}
        if takes_cart and (skipped := _take_out_unknown(recommender, arguments)):
            reply["skipped"] = skipped
        return {"results": as_rows(getattr(recommender, name)(**arguments), lists), **reply}

    reply = replies.ItemList if lists == "item" else replies.UserList
    answer.__annotations__.update({"request": kind, "return": reply})
    answer.__name__, answer.__doc__ = name, question.method.__doc__
    access = Access.FULL if question.is_private else Access.READ
    operations.on("GET POST", f"/v1/{question.command}", access)(answer)
    privacy.guard(kind, question)


def _take_out_unknown(recommender: Recommender, arguments: dict[str, Any]) -> list[object]:
    """The caller is told of a cart's unknown items, where the library would tell the log."""
    if "items" not in arguments:
        if "user" not in arguments and "user_fields" not in arguments:
            raise HTTPError(
                400, "user: give a user or a cart. For neither, use /v1/popular.", "user"
            )
        return []
    if isinstance(recommender, Store):
        return []
    find, cart = recommender.snapshot().data.items.find, list(several(arguments["items"]))
    arguments["items"] = [item for item in cart if find(item) >= 0]
    return [item for item in cart if find(item) < 0]


for _question in QUESTIONS.values():
    if _question.name != "history":
        route(_question, READ_ROUTES)


@READ_ROUTES.on("GET", "/v1/predict", Access.READ)
def predict(recommender: Recommender, request: requests.OfPair) -> replies.Prediction:
    """The rating that a user would give an item."""
    return {
        "user": request.user,
        "item": request.item,
        "rating": recommender.predict(request.user, request.item),
    }


@READ_ROUTES.on("GET POST", "/v1/history")
def history(recommender: Recommender, request: requests.History) -> replies.History:
    """Each item that a user has met, strongest preference first.

    With `newest_first`, `types`, `fields` or a filter other than `only`, it is a list for a page
    instead: newest first, and without what is hidden, disliked or unavailable.
    """
    arguments = request.arguments()
    if arguments.pop("newest_first", False) or arguments.keys() - {"user", "n", "offset", "only"}:
        listed = recommender.history(**{"n": 10, **arguments})
        return cast(replies.History, {"results": as_rows(listed)})
    met = recommender.history(request.user)
    page = slice(request.offset, request.offset + request.n)
    if request.only is not None:
        wanted = set(map(clean_id, several(request.only)))
        met = [each for each in met if str(each.id) in wanted]
    rows: list[dict[str, Any]] = [{"item": each.id, "score": each.score} for each in met[page]]
    for row, each in zip(rows, met[page], strict=True):
        if each.title is not None:
            row["title"] = each.title
    ratings = _ratings(recommender, request.user, [row["item"] for row in rows])
    for row, rating in zip(rows, ratings, strict=True):
        if rating is not None:
            row["rating"] = rating
    if isinstance(recommender, Store):
        marked = {mark: set(recommender.marked(request.user, mark)) for mark in get_args(Mark)}
        for row in rows:
            row["marks"] = [mark for mark, items in marked.items() if row["item"] in items]
    return cast(replies.History, {"results": rows, "total": len(met)})


def _ratings(recommender: Recommender, user: Id, items: list[Id]) -> list[float | None]:
    if isinstance(recommender, Store):
        return [recommender.rating(user, item) for item in items]
    snapshot, history = recommender.snapshot_for(user)
    rated = history.rated
    # By way of text, so that single precision's 3.7 is 3.7.
    ratings = dict(zip(rated.columns.tolist(), map(float, map(str, rated.values)), strict=True))
    return [ratings.get(snapshot.data.items.find(item)) for item in items]

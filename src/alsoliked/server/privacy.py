"""What keeps a read-only key from learning what a person did."""

from typing import Any

from alsoliked.ranking.questions import QUESTIONS, Question
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.stages.request import several
from alsoliked.server import requests
from alsoliked.server.errors import HTTPError

# A person's list leaves out what they have seen, so the whole of it would spell their history.
MAX_DEPTH = 100

_REVEALING: dict[type, tuple[str, ...]] = {}
"""For each question's request, the fields that must not stand beside a user."""
_OF_ITEMS: set[type] = set()


def guard(kind: type, question: Question) -> None:
    revealing = tuple(each.name for each in question.parameters if each.about.is_revealing)
    _REVEALING[kind] = revealing if question.lists == "item" else ("explain",)
    if question.lists == "item":
        _OF_ITEMS.add(kind)


def check(request: object, recommender: Recommender) -> None:
    if not isinstance(request, requests.Listing) or "user" not in (given := request.arguments()):
        return
    for field in _REVEALING[type(request)]:
        if field in given:
            raise _forbidden(field)
    excluded = len(list(several(given.get("exclude", ()))))
    length = given.get("n", 10)
    for name in several(given.get("name", given.get("names", ()))):
        for shelf in recommender.shelf_forms(str(name)):
            asks = (QUESTIONS[ask] for ask in (shelf.ask, *(shelf.fill or ())))
            if shelf.include_seen or any(question.is_private for question in asks):
                raise _forbidden("name")
            length = max(length, given.get("n", shelf.n))
    depth = length + given.get("offset", 0) + excluded
    if type(request) in _OF_ITEMS and depth > MAX_DEPTH:
        raise HTTPError(
            403,
            f"n: the read-only key sees a person's first {MAX_DEPTH} results, "
            "counting n, offset and exclude.",
            "n",
        )


def redact(request: object, reply: Any) -> None:
    """Where a cart's reasons are the people who liked an item, give only their total."""
    if reply.get("last_error"):
        reply["last_error"] = "The last rebuild failed. The full key can see why."
    if type(request) in _OF_ITEMS and getattr(request, "explain", False):
        for row in (row for each in reply.get("shelves", [reply]) for row in each["results"]):
            if scores := [reason["score"] for reason in row["because"] if "user" in reason]:
                rest = [reason for reason in row["because"] if "user" not in reason]
                reasons: list[Any] = [*rest, {"user": None, "score": sum(scores)}]
                row["because"] = sorted(reasons, key=lambda reason: -reason["score"])


def _forbidden(field: str) -> HTTPError:
    message = f"{field}: with a user, this shows what people did. The read-only key cannot use it."
    return HTTPError(403, message, field)

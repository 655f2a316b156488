"""What keeps a read-only key from learning what a person did."""

from typing import Any

from alsoliked.ranking.request import several
from alsoliked.server import requests as asks
from alsoliked.server.refusal import Refusal

# A person's list leaves out what they have seen, so the whole of it would spell their history.
MAX_DEPTH = 100


def check(ask: object) -> None:
    if isinstance(ask, asks.SimilarUsers) and ask.explain:
        raise _refusal("explain")
    if isinstance(ask, asks.Recommend) and ask.user is not None:
        # With each of these, one or two requests tell whether the person has seen a given item.
        telling = {
            "explain": ask.explain,
            "include_seen": ask.include_seen,
            "only": ask.only is not None,
            "items": ask.items is not None,
        }
        for field, used in telling.items():
            if used:
                raise _refusal(field)
        excluded = 0 if ask.exclude is None else len(list(several(ask.exclude)))
        if ask.n + ask.offset + excluded > MAX_DEPTH:
            raise Refusal(
                403,
                f"n: the read-only key sees a person's first {MAX_DEPTH} results, "
                "counting n, offset and exclude.",
                "n",
            )


def veil(ask: object, reply: Any) -> None:
    """Where a cart's reasons are the people who liked an item, give only their total."""
    if reply.get("last_error"):
        reply["last_error"] = "The last rebuild failed. The full key can see why."
    if isinstance(ask, asks.ItemListing) and ask.explain:
        for row in reply["results"]:
            if scores := [reason["score"] for reason in row["because"] if "user" in reason]:
                rest = [reason for reason in row["because"] if "user" not in reason]
                reasons: list[Any] = [*rest, {"user": None, "score": sum(scores)}]
                row["because"] = sorted(reasons, key=lambda reason: -reason["score"])


def _refusal(field: str) -> Refusal:
    message = f"{field}: with a user, this shows what people did. The read-only key cannot use it."
    return Refusal(403, message, field)

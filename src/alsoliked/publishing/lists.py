"""Precomputed lists, put where an application in any language can read them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from alsoliked.errors import InputError, suggestion
from alsoliked.forks import check_polars

if TYPE_CHECKING:
    import polars as pl

    from alsoliked.ranking.recommender import Recommender

LISTS = ("recommendations", "similar_items", "similar_users", "popular")
Frames = Mapping[str, "pl.DataFrame"]
"""For each kind of list: its owner (but for `popular`), what is listed, rank, score and source."""


def publish(
    recommender: "Recommender",
    to: str | os.PathLike[str],
    n: int = 20,
    *,
    lists: Iterable[str] | None = None,
    prefix: str = "alsoliked",
) -> dict[str, int]:
    """Replace the lists in Redis, PostgreSQL or SQLite, all at once. Returns each kind's rows.

    `lists` chooses among recommendations, similar_items, similar_users and popular.
    """
    return publisher(to, lists, prefix)(recommender, n)


def publisher(
    to: str | os.PathLike[str], lists: Iterable[str] | None, prefix: str
) -> Callable[["Recommender", int], dict[str, int]]:
    """Checks the arguments now, before any long work."""
    asked = LISTS if lists is None else [lists] if isinstance(lists, str) else lists
    names = [name.replace("-", "_") for name in asked]
    for name in names:
        if name not in LISTS:
            raise InputError(f'Unknown list "{name}". {suggestion(name, LISTS)}')
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", prefix):
        raise InputError(
            f"The prefix cannot be {prefix!r}. Use up to 32 small letters, digits and _."
        )
    if re.match(r"\s*(rediss?|unix)://", os.fspath(to)):
        from alsoliked.publishing.redis import writer
    else:
        from alsoliked.publishing.sql import writer
    write = writer(os.fspath(to), prefix)

    def run(recommender: "Recommender", n: int) -> dict[str, int]:
        check_polars()
        frames = {name: _frame(recommender, name, n) for name in LISTS if name in names}
        write(frames)
        return {name: len(frame) for name, frame in frames.items()}

    return run


def _frame(recommender: "Recommender", name: str, n: int) -> "pl.DataFrame":
    import polars as pl

    if name == "popular":
        ranked = enumerate(recommender.popular(n), 1)
        rows: list[Any] = [(str(result.id), rank, result.score) for rank, result in ranked]
        frame = pl.DataFrame(rows, {"item": str, "rank": int, "score": float}, orient="row")
    elif name == "recommendations":
        frame = recommender.recommend_all(n)
    elif name == "similar_items":
        frame = recommender.similar_items_all(n)
    else:
        frame = recommender.similar_users_all(n)
    ids = [column for column in frame.columns if column in ("user", "item", "similar")]
    # `user` and `similar` are reserved words in SQL.
    return frame.select(
        *(pl.col(column).cast(pl.String).alias(f"{column}_id") for column in ids),
        *(column for column in ("rank", "score", "source") if column in frame.columns),
    )

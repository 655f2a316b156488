"""The kinds of list that can be published, each as a data frame."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from alsoliked.ranking.recommender import Recommender

LISTS = ("recommendations", "similar_items", "similar_users", "popular")
Frames = Mapping[str, "pl.DataFrame"]
"""For each kind of list: its owner (but for `popular`), what is listed, rank, score and source."""


def frame_of(recommender: "Recommender", name: str, n: int) -> "pl.DataFrame":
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

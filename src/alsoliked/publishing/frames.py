"""The kinds of list that can be published, each as a data frame."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from alsoliked.ranking.questions import QUESTIONS

if TYPE_CHECKING:
    import polars as pl

    from alsoliked.ranking.recommender import Recommender

USUAL_LISTS = ("recommendations", "similar_items", "similar_users", "popular")
# These are published only when named: two need times, and `buy_again` tells what a person bought.
LISTS = (*USUAL_LISTS, "up_next", "buy_again", "trending")
Frames = Mapping[str, "pl.DataFrame"]
"""For each kind of list: its owner if it has one, what is listed, rank, score and source."""


def frame_of(recommender: "Recommender", name: str, n: int) -> "pl.DataFrame":
    import polars as pl

    question = "recommend" if name == "recommendations" else name
    if QUESTIONS[question].in_bulk:
        frame: pl.DataFrame = getattr(recommender, f"{question}_all")(n)
    else:
        ranked = enumerate(getattr(recommender, question)(n), 1)
        rows: list[Any] = [(str(result.id), rank, result.score) for rank, result in ranked]
        frame = pl.DataFrame(rows, {"item": str, "rank": int, "score": float}, orient="row")
    ids = [column for column in frame.columns if column in ("user", "item", "similar")]
    # `user` and `similar` are reserved words in SQL.
    return frame.select(
        *(pl.col(column).cast(pl.String).alias(f"{column}_id") for column in ids),
        *(column for column in ("rank", "score", "source") if column in frame.columns),
    )

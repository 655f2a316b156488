"""The kinds of list that can be published, each as a data frame."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from alsoliked.ranking.questions import QUESTIONS

if TYPE_CHECKING:
    import polars as pl

    from alsoliked.ranking.recommender import Recommender

USUAL_LISTS = ("recommendations", "similar_items", "similar_users", "popular")
# These are published only when named: two need times, and `buy_again` tells what a person bought.
LISTS = (*USUAL_LISTS, "up_next", "buy_again", "trending")


class Parts(NamedTuple):
    """A frame, in one part or more. No list lies in two."""

    rows: int
    read: Callable[[], Iterable["pl.DataFrame"]]


Frames = Mapping[str, Parts]
"""For each kind of list: its owner if it has one, what is listed, rank, score and source."""


@runtime_checkable
class OnCluster(Protocol):
    """A recommender whose frames are too large to hold."""

    def in_parts(self, lists: Any, n: int) -> Parts: ...


def usual_lists(recommender: "Recommender | OnCluster") -> tuple[str, ...]:
    if isinstance(recommender, OnCluster):
        # Comparing everyone with everyone has to be asked for.
        return tuple(name for name in USUAL_LISTS if name != "similar_users")
    if recommender.snapshot().data.preferences.summary.absent:
        return "similar_items", "popular"
    return USUAL_LISTS


def frame_of(recommender: Any, name: str, n: int) -> Parts:
    import polars as pl

    question = "recommend" if name == "recommendations" else name
    if QUESTIONS[question].in_bulk:
        frame = getattr(recommender, f"{question}_all")(n)
    else:
        ranked = enumerate(getattr(recommender, question)(n), 1)
        rows: list[Any] = [(str(result.id), rank, result.score) for rank, result in ranked]
        frame = pl.DataFrame(rows, {"item": str, "rank": int, "score": float}, orient="row")
    if isinstance(frame, pl.DataFrame):
        return Parts(len(frame), lambda: [_as_published(frame)])
    count, read = recommender.in_parts(frame, n)
    return Parts(count, lambda: map(_as_published, read()))


def _as_published(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    ids = [column for column in frame.columns if column in ("user", "item", "similar")]
    # `user` and `similar` are reserved words in SQL.
    return frame.select(
        *(pl.col(column).cast(pl.String).alias(f"{column}_id") for column in ids),
        *(column for column in ("rank", "score", "source") if column in frame.columns),
    )

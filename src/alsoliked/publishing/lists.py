"""Precomputed lists, put where an application in any language can read them."""

import os
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from alsoliked.errors import InputError, suggestion
from alsoliked.forks import check_polars
from alsoliked.publishing.frames import LISTS, OnCluster, frame_of, usual_lists

if TYPE_CHECKING:
    from alsoliked.ranking.recommender import Recommender


def publish(
    recommender: "Recommender | OnCluster",
    to: str | os.PathLike[str],
    n: int = 20,
    *,
    lists: Iterable[str] | None = None,
    prefix: str = "alsoliked",
) -> dict[str, int]:
    """Replace the lists in Redis, PostgreSQL or SQLite. Returns each kind's rows.

    `lists` chooses among recommendations, similar_items, similar_users and popular, which are the
    default, and up_next, buy_again and trending.
    """
    return publisher(to, lists, prefix)(recommender, n)


def publisher(
    to: str | os.PathLike[str], lists: Iterable[str] | None, prefix: str
) -> Callable[["Recommender | OnCluster", int], dict[str, int]]:
    """Checks the arguments now, before any long work."""
    asked = () if lists is None else [lists] if isinstance(lists, str) else lists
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

    def run(recommender: "Recommender | OnCluster", n: int) -> dict[str, int]:
        check_polars()
        wanted = usual_lists(recommender) if lists is None else names
        frames = {name: frame_of(recommender, name, n) for name in LISTS if name in wanted}
        write(frames)
        return {name: parts.rows for name, parts in frames.items()}

    return run

"""The commands that print ranked lists."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from alsoliked.cli import flags, spark
from alsoliked.cli.sources import open_source
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.files.output.writing import choose_format, readable, write_frame, write_rows
from alsoliked.notices import notice
from alsoliked.ranking.results import Result, as_rows

if TYPE_CHECKING:
    from alsoliked.ranking.recommender import Recommender
    from alsoliked.spark import SparkRecommender

REASONS_IN_A_TABLE = 3


@flags.with_settings
def recommend_command(
    source: flags.Source,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Whom the list is for.")] = None,
    item: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="In the cart: an id or title. Repeats.")
    ] = None,
    everyone: flags.Everyone = False,
    n: flags.Count = 10,
    offset: flags.Offset = 0,
    exclude: flags.Exclude = None,
    only: flags.Only = None,
    category: flags.Category = None,
    max_per_group: flags.MaxPerGroup = None,
    fallback: Annotated[bool, typer.Option(help="Fill a short list with popular items.")] = True,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Offer what the person already has.")
    ] = False,
    explain: flags.Explain = False,
    format: flags.Format = None,
    output: spark.Output = None,
    master: spark.Master = None,
    block_size: spark.BlockSize = None,
    *,
    given: flags.Given,
) -> None:
    """The best items for a user, a cart or everyone."""
    _check(user is not None or bool(item), everyone, explain, "--user ID, --item ID")
    recommender, write = _opened(source, given, everyone, output, format, master, block_size)
    options = _filters(recommender, offset, exclude, only, category, max_per_group)
    options |= {"fallback": fallback, "include_seen": include_seen}
    if everyone:
        write(recommender.recommend_all(n, **options))
        return
    _mention_stranger(recommender, user)
    cart = _ids(recommender, item, partly=True)
    results = recommender.recommend(user, n, items=cart, explain=explain, **options)
    show(results, "item", output, format)


@flags.with_settings
def similar_items_command(
    source: flags.Source,
    items: Annotated[list[str] | None, typer.Argument(help="Ids or titles.")] = None,
    everyone: flags.Everyone = False,
    by: Annotated[
        Literal["user", "basket"], typer.Option(help='With basket, this is "bought together".')
    ] = "user",
    n: flags.Count = 10,
    offset: flags.Offset = 0,
    exclude: flags.Exclude = None,
    only: flags.Only = None,
    category: flags.Category = None,
    max_per_group: flags.MaxPerGroup = None,
    explain: flags.Explain = False,
    format: flags.Format = None,
    output: spark.Output = None,
    master: spark.Master = None,
    block_size: spark.BlockSize = None,
    *,
    given: flags.Given,
) -> None:
    """What those who liked an item also liked."""
    _check(bool(items), everyone, explain, "an item")
    recommender, write = _opened(
        source, given, everyone, output, format, master, block_size, needs_model=False
    )
    options = _filters(recommender, offset, exclude, only, category, max_per_group)
    if everyone:
        write(recommender.similar_items_all(n, by=by, **options))
        return
    seeds = [recommender.find_item(text) for text in items or ()]
    results = recommender.similar_items(seeds, n, by=by, explain=explain, **options)
    show(results, "item", output, format)


@flags.with_settings
def similar_users_command(
    source: flags.Source,
    user: Annotated[str | None, typer.Argument()] = None,
    everyone: flags.Everyone = False,
    n: flags.Count = 10,
    offset: flags.Offset = 0,
    exclude: flags.Exclude = None,
    only: flags.Only = None,
    explain: flags.Explain = False,
    format: flags.Format = None,
    output: spark.Output = None,
    master: spark.Master = None,
    block_size: spark.BlockSize = None,
    *,
    given: flags.Given,
) -> None:
    """The people nearest to a user."""
    _check(user is not None, everyone, explain, "a user")
    recommender, write = _opened(
        source, given, everyone, output, format, master, block_size, needs_model=False
    )
    options: dict[str, Any] = {"offset": offset, "exclude": exclude, "only": only}
    if user is None:
        write(recommender.similar_users_all(n, **options))
        return
    _mention_stranger(recommender, user)
    show(recommender.similar_users(user, n, explain=explain, **options), "user", output, format)


@flags.with_settings
def popular_command(
    source: flags.Source,
    days: Annotated[
        float | None, typer.Option(help="Count only this many days, up to the newest event.")
    ] = None,
    n: flags.Count = 10,
    offset: flags.Offset = 0,
    exclude: flags.Exclude = None,
    only: flags.Only = None,
    category: flags.Category = None,
    max_per_group: flags.MaxPerGroup = None,
    format: flags.Format = None,
    output: flags.Output = None,
    *,
    given: flags.Given,
) -> None:
    """The items that the most people like."""
    format = choose_format(output, format)
    recommender = open_source(source, given, needs_model=False)
    options = _filters(recommender, offset, exclude, only, category, max_per_group)
    show(recommender.popular(n, days=days, **options), "item", output, format)


def _opened(
    source: str,
    given: flags.Given,
    everyone: bool,
    output: str | None,
    format: str | None,
    master: str | None,
    block_size: int | None,
    needs_model: bool = True,
) -> tuple[Any, Callable[[Any], None]]:
    """The recommender, here or on Spark, and what writes a frame of its lists."""
    if spark.wanted(master, block_size):
        job = spark.job(master, block_size, source, given, everyone, output, format)
        return job.model, job.write
    write = partial(write_frame, output=output, format=choose_format(output, format))
    return open_source(source, given, needs_model), write


def show(results: list[Result], kind: str, output: Path | str | None, format: str | None) -> None:
    format = choose_format(output, format)
    rows: list[dict[str, Any]] = as_rows(results, kind)
    columns = [kind, "score", "source"] if kind == "item" else [kind, "score"]
    if format == "table":
        for row in rows:
            if "because" in row:
                row["because"] = _in_brief(row["because"])
    write_rows(rows, list(rows[0]) if rows else columns, output, format)


def _in_brief(reasons: list[dict[str, Any]]) -> str:
    if reasons and "popular" in reasons[0]:
        return f"liked by {reasons[0]['score']:,.0f}"
    more = len(reasons) - REASONS_IN_A_TABLE
    return readable(reasons[:REASONS_IN_A_TABLE]) + (f" and {more:,} more" if more > 0 else "")


def _check(one: bool, everyone: bool, explain: bool, wanted: str) -> None:
    if one == everyone:
        raise InputError(f"Give {wanted} or --all{', not both' if one else ''}.")
    if everyone and explain:
        raise InputError("--explain is for one list at a time. Leave out --all or --explain.")


def _filters(
    recommender: "Recommender | SparkRecommender",
    offset: int,
    exclude: list[str] | None,
    only: list[str] | None,
    category: list[str] | None,
    max_per_group: int | None,
) -> dict[str, Any]:
    return {
        "offset": offset,
        "exclude": _ids(recommender, exclude),
        "only": _ids(recommender, only),
        "category": category,
        "max_per_group": max_per_group,
    }


def _ids(
    recommender: "Recommender | SparkRecommender", texts: list[str] | None, partly: bool = False
) -> list[str | int] | None:
    """Titles become ids. What fits nothing is passed on, and what fits several is an error."""

    def resolved(text: str) -> str | int:
        try:
            return recommender.find_item(text, partly=partly)
        except UnknownIdError:
            return text

    return None if texts is None else list(map(resolved, texts))


def _mention_stranger(recommender: "Recommender", user: str | None) -> None:
    if user is not None and not recommender.history(user):
        notice(f'Nothing is known of the user "{user}".')

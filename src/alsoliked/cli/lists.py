"""The commands that print ranked lists."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from alsoliked.cli import flags, spark
from alsoliked.cli.sources import open_source
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.files.writing import choose_format, readable, write_frame, write_rows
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
    if spark.wanted(master, block_size):
        job = spark.job(master, block_size, source, given, everyone, output, format)
        filters = _filters(job.model, offset, exclude, only, category, max_per_group)
        job.write(
            job.model.recommend_all(n, fallback=fallback, include_seen=include_seen, **filters)
        )
        return
    format = choose_format(output, format)
    recommender = open_source(source, given)
    options = _filters(recommender, offset, exclude, only, category, max_per_group)
    options |= {"fallback": fallback, "include_seen": include_seen}
    if everyone:
        write_frame(recommender.recommend_all(n, **options), output, format)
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
    if spark.wanted(master, block_size):
        job = spark.job(master, block_size, source, given, everyone, output, format)
        filters = _filters(job.model, offset, exclude, only, category, max_per_group)
        job.write(job.model.similar_items_all(n, by=by, **filters))
        return
    format = choose_format(output, format)
    recommender = open_source(source, given)
    options = _filters(recommender, offset, exclude, only, category, max_per_group)
    if everyone:
        write_frame(recommender.similar_items_all(n, by=by, **options), output, format)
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
    if spark.wanted(master, block_size):
        job = spark.job(master, block_size, source, given, everyone, output, format)
        job.write(job.model.similar_users_all(n, offset=offset, exclude=exclude, only=only))
        return
    format = choose_format(output, format)
    recommender = open_source(source, given)
    options: dict[str, Any] = {"offset": offset, "exclude": exclude, "only": only}
    if user is None:
        write_frame(recommender.similar_users_all(n, **options), output, format)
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


def show(results: list[Result], kind: str, output: Path | str | None, format: str) -> None:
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

"""The commands that judge a model and search for a better one."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import alsoliked
from alsoliked.cli import flags
from alsoliked.cli.sources import is_store, limit_threads, open_store
from alsoliked.evaluation.plan import DEFAULT_BUDGET
from alsoliked.files.output.writing import choose_format, opened, write_rows
from alsoliked.files.paths import check_destination
from alsoliked.notices import notice

Task = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The question to judge: recommend, next-item, next-order or bought-together.",
    ),
]
Length = Annotated[int, typer.Option("-n", help="The length of the lists that are judged.")]
Split = Annotated[
    str | None,
    typer.Option(
        metavar="time|latest|random",
        help="Hold out the latest events, each person's latest, or a random part of each "
        "person's. By default the first of these that the data allows.",
    ),
]
Holdout = Annotated[
    float | None, typer.Option(metavar="SHARE", help="How much to hold out. By default 0.2.")
]
Seed = Annotated[int, typer.Option(help="Chooses the random split.")]


@flags.with_settings
def evaluate_command(
    source: flags.Source,
    task: Task = "recommend",
    test: Annotated[
        str | None, typer.Option(metavar="FILE", help="Judge on this file, and split nothing.")
    ] = None,
    n: Length = 10,
    split: Split = None,
    holdout: Holdout = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Hold out each of K random parts in turn.")
    ] = None,
    seed: Seed = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with plots.")
    ] = None,
    format: flags.Format = None,
    output: flags.Output = None,
    *,
    given: flags.Given,
) -> None:
    """How good the recommendations are on your data, beside the best plain list."""
    format = choose_format(output, format)
    plan: dict[str, Any] = {"split": split, "holdout": holdout, "folds": folds, "seed": seed}
    plan["task"] = task
    with _opened(source, given, [output, report], test) as data:
        evaluation = alsoliked.evaluate(data, test=test, n=n, report=report, **plan, **given)
    if format == "table":
        with opened(output) as file:
            file.write(f"{evaluation}\n".encode())
    else:
        rows = evaluation.rows()
        write_rows(rows, list(rows[0]), output, format)
    if format != "table" or output is not None:
        notice("\n".join([*evaluation.notes, evaluation.verdict]))
    if report is not None:
        notice(f"Wrote the report to {report}.")


@flags.with_settings
def tune_command(
    source: flags.Source,
    task: Task = "recommend",
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to search.")
    ] = DEFAULT_BUDGET,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE.toml", help="Write the settings here, for --config."
        ),
    ] = None,
    n: Length = 10,
    split: Split = None,
    holdout: Holdout = None,
    seed: Seed = 0,
    reserve: Annotated[
        bool, typer.Option(help="Keep back the part that evaluate judges on, unseen.")
    ] = True,
    *,
    given: flags.Given,
) -> None:
    """Search for the model and settings that do best on a held-out part of your data."""
    plan: dict[str, Any] = {"task": task, "split": split, "holdout": holdout, "seed": seed}
    with _opened(source, given, [output]) as data:
        tuning = alsoliked.tune(data, budget=budget, n=n, reserve=reserve, **plan, **given)
    with opened(output) as file:
        file.write(tuning.to_toml().encode())
    if output is not None:
        catalog = ", and the same --catalog" if given.get("catalog") else ""
        notice(f"{tuning}\nUse these settings with --config {output}{catalog}.")


def _opened(
    source: str, given: flags.Given, outputs: list[Path | None], test: str | None = None
) -> AbstractContextManager[object]:
    """The source as the library takes it, once it is clear that no input will be written over."""
    limit_threads(given)
    for output in filter(None, outputs):
        check_destination(output, source, test, given.get("catalog"))
    if is_store(source, given):
        return open_store(source, given, auto_refresh=False)
    return nullcontext(source)

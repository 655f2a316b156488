"""The commands that report on a store's shelves, and experiment with them."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import typer

from alsoliked.cli import flags
from alsoliked.cli.sources import open_store
from alsoliked.cli.store import StoreName
from alsoliked.errors import InputError
from alsoliked.notices import notice

_Shelf = Annotated[str, typer.Argument(metavar="SHELF")]


def report_command(
    store: StoreName,
    shelf: _Shelf,
    days: Annotated[int | None, typer.Option(metavar="N", help="Only the last N days.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a page with plots.")
    ] = None,
    format: Annotated[Literal["table", "json"], typer.Option(help="How to print it.")] = "table",
    namespace: flags.Namespace = None,
) -> None:
    """What a shelf showed and earned, and how its experiment stands."""
    with open_store(store, {"namespace": namespace}, auto_refresh=False) as shop:
        report = shop.report(shelf, days=days, output=output)
    if format == "json":
        sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    elif output is None:
        sys.stdout.buffer.write(f"{report}\n".encode(sys.stdout.encoding, "backslashreplace"))
    else:
        notice(f"Wrote the report to {output}.")


def experiment_command(
    store: StoreName,
    shelf: _Shelf,
    variants: Annotated[
        list[str],
        typer.Argument(
            metavar="VARIANT...",
            help="NAME for the shelf as it is, NAME=none for no list, or NAME=JSON for the "
            """settings that differ, as in varied='{"diversity": 0.3}'.""",
        ),
    ],
    shares: Annotated[
        str | None, typer.Option(metavar="90,10", help="In the variants' order. By default equal.")
    ] = None,
    goal: Annotated[
        str, typer.Option(metavar="TYPE", help="The event that converts.")
    ] = "purchase",
    namespace: flags.Namespace = None,
) -> None:
    """Split people among variants of a shelf."""
    if len(changes := dict(map(_variant, variants))) < len(variants):
        raise InputError("Two variants have one name. Give each its own.")
    try:
        parts = shares and dict(zip(changes, map(float, shares.split(",")), strict=True))
    except ValueError:
        raise InputError("--shares takes a number for each variant, as in 90,10.") from None
    with open_store(store, {"namespace": namespace}) as shop:
        is_new = shop.experiment(shelf, changes, shares=parts or None, goal=goal)
    notice(f'The experiment on "{shelf}" {"has begun" if is_new else "was running already"}.')


def stop_experiment_command(
    store: StoreName,
    shelf: _Shelf,
    adopt: Annotated[
        str | None, typer.Option(metavar="VARIANT", help="Make this variant the shelf.")
    ] = None,
    adopt_winner: Annotated[
        bool, typer.Option("--adopt-winner", help="Make the winner the shelf.")
    ] = False,
    namespace: flags.Namespace = None,
) -> None:
    """Stop a shelf's experiment. Its result stays in the report."""
    if adopt and adopt_winner:
        raise InputError("Give --adopt or --adopt-winner, not both.")
    with open_store(store, {"namespace": namespace}, auto_refresh=False) as shop:
        adopted = shop.stop_experiment(shelf, adopt=adopt or adopt_winner)
    notice("Stopped the experiment." + (f' "{adopted}" is now the shelf.' if adopted else ""))


def configure_reports_command(
    store: StoreName,
    credit_days: Annotated[
        float | None, typer.Option(help="How long a click earns credit.")
    ] = None,
    keep_days: Annotated[int | None, typer.Option(help="How long detail is kept.")] = None,
    namespace: flags.Namespace = None,
) -> None:
    """Show or change how long a click earns credit, and how long reports keep detail."""
    with open_store(store, {"namespace": namespace}, auto_refresh=False) as shop:
        now = shop.configure_reports(credit_days=credit_days, keep_days=keep_days)
    notice(f"A click earns credit for {now.credit_days:g} days. Detail stays for {now.keep_days}.")


def _variant(text: str) -> tuple[str, Any]:
    name, _, changes = text.partition("=")
    try:
        return name, None if changes.lower() == "none" else msgspec.json.decode(changes or "{}")
    except msgspec.DecodeError as error:
        raise InputError(
            f"""{name}: {error}. Write its settings as JSON, as in {name}='{{"n": 4}}'."""
        ) from None

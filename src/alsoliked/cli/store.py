"""The commands that look after a store."""

from pathlib import Path
from typing import Annotated

import typer

import alsoliked
from alsoliked.cli import flags
from alsoliked.cli.sources import limit_threads, open_store
from alsoliked.errors import InputError
from alsoliked.notices import notice

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".parquet", ".xlsx", ".gz")
StoreName = Annotated[
    str,
    typer.Argument(metavar="STORE", help="A SQLite file, such as shop.db, or a postgresql:// URL."),
]


@flags.with_settings
def import_command(
    store: StoreName,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Data files, globs, or a URL with --query."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Add rows that seem to be old ones read another way.")
    ] = False,
    *,
    given: flags.Given,
) -> None:
    """Add events or a catalogue to a store, which is made if need be. Rows count only once."""
    threads = limit_threads(given)
    from alsoliked.live.db.address import Address, table_prefix
    from alsoliked.live.imports.delivery import Delivery
    from alsoliked.live.settings import StoredSettings, split_options

    namespace, catalog, config = (
        given.pop(name, None) for name in ("namespace", "catalog", "config")
    )
    address, _ = Address.of(store), table_prefix(namespace)
    if address.kind == "sqlite" and Path(store).suffix.lower() in DATA_SUFFIXES:
        raise InputError(f"The store comes first, as in: alsoliked import shop.db {store}")
    options, how, _ = split_options(config, given)
    source = files[0] if files and len(files) == 1 else files or None
    # Everything is read and checked first, so that a bad file makes no store.
    delivery = Delivery.read(source, catalog, how, options, force)
    if address.kind == "sqlite" and not Path(address.location).exists():
        delivery.settled(StoredSettings())
    with alsoliked.connect(store, namespace=namespace, auto_refresh=False, threads=threads) as shop:
        added, repeated, forgotten, items = shop.deliver(delivery, refresh=False)
        parts = [f"Added {added:,} events."] if source else []
        parts += [f"{repeated:,} were in the store already."] * bool(repeated)
        parts += [f"Left out {forgotten:,} of forgotten users."] * bool(forgotten)
        parts += [f"Set {items:,} catalogue entries."] * bool(catalog)
        notice(" ".join(parts))
        _refresh(shop, full=False)


@flags.with_settings
def refresh_command(
    store: StoreName,
    full: Annotated[
        bool, typer.Option("--full", help="Read every event again, not just what changed.")
    ] = False,
    *,
    given: flags.Given,
) -> None:
    """Rebuild a store's table now. Settings that are given are saved in the store first."""
    if "catalog" in given:
        raise InputError("Add a catalogue with: alsoliked import STORE --catalog FILE")
    with open_store(store, given, auto_refresh=False) as shop:
        shop.configure(**given)
        _refresh(shop, full)


def export_command(
    store: StoreName,
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this person's events.")
    ] = None,
    items: Annotated[bool, typer.Option("--items", help="The catalogue, not the events.")] = False,
    format: Annotated[str | None, typer.Option(metavar="csv|json|jsonl|parquet")] = None,
    output: flags.Output = None,
    namespace: flags.Namespace = None,
) -> None:
    """Write a store's events, or its catalogue, in a form that import takes back."""
    if items and user is not None:
        raise InputError("Give --user or --items, not both.")
    with open_store(store, {"namespace": namespace}, auto_refresh=False) as shop:
        if items:
            shop.export_catalog(output or "-", format=format)
        elif not len(shop.export(output or "-", user=user, format=format)):
            notice("There are no events" + ("." if user is None else f' of the user "{user}".'))


def forget_command(
    store: StoreName,
    users: Annotated[list[str] | None, typer.Argument(metavar="USER...")] = None,
    user: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Another way to say who.")
    ] = None,
    namespace: flags.Namespace = None,
) -> None:
    """Erase users from a store. An old export will not bring them back."""
    if not (everyone := [*(users or ()), *(user or ())]):
        raise InputError("Give at least one user to forget.")
    with open_store(store, {"namespace": namespace}, auto_refresh=False) as shop:
        unknown = [name for name in everyone if not shop.events_of(name, 1)]
        removed = shop.forget(everyone)
    if unknown:
        notice(f"These had no events: {', '.join(unknown[:20])}{', ...' * (len(unknown) > 20)}.")
    notice(f"Removed {removed:,} events. The next refresh removes their influence.")


def _refresh(shop: "alsoliked.Store", full: bool) -> None:
    shop.refresh(full=full)
    status = shop.status()
    sizes = f"{status.events:,} events, {status.users:,} users and {status.items:,} items"
    notice(f"The {status.model} table is up to date with {sizes}.")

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
    replace_catalog: Annotated[
        bool, typer.Option("--replace-catalog", help="Make what the catalogue lacks unavailable.")
    ] = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Accept a catalogue that lacks most items, and old rows read another way.",
        ),
    ] = False,
    *,
    given: flags.Given,
) -> None:
    """Add events, items or people to a store, which is made if need be. Rows count only once."""
    threads = limit_threads(given)
    from alsoliked.live.db.address import Address, table_prefix
    from alsoliked.live.imports.importing import Import
    from alsoliked.live.settings import StoredSettings, split_options

    namespace, catalog, users, config = (
        given.pop(name, None) for name in ("namespace", "catalog", "users", "config")
    )
    address, _ = Address.of(store), table_prefix(namespace)
    if address.kind == "sqlite" and Path(store).suffix.lower() in DATA_SUFFIXES:
        raise InputError(f"The store comes first, as in: alsoliked import shop.db {store}")
    options, how, _ = split_options(config, given)
    source = files[0] if files and len(files) == 1 else files or None
    # Everything is read and checked first, so that a bad file makes no store.
    checked = Import.read(source, catalog, users, how, options, replace_catalog, force)
    if address.kind == "sqlite" and not Path(address.location).exists():
        checked.applied_to(StoredSettings())
    with alsoliked.connect(store, namespace=namespace, auto_refresh=False, threads=threads) as shop:
        added, repeated, forgotten, items = shop.commit_import(checked, refresh=False)
        parts = [f"Added {added:,} events."] if source else []
        parts += [f"{repeated:,} were in the store already."] * bool(repeated)
        parts += [f"Left out {forgotten:,} of forgotten users."] * bool(forgotten)
        parts += [f"Set {items:,} catalogue entries."] * bool(catalog)
        if parts:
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
    users: Annotated[bool, typer.Option("--users", help="People's fields instead.")] = False,
    format: Annotated[str | None, typer.Option(metavar="csv|json|jsonl|parquet")] = None,
    output: flags.Output = None,
    namespace: flags.Namespace = None,
) -> None:
    """Write a store's events, catalogue or people in a form that import takes back."""
    if items + users + (user is not None) > 1:
        raise InputError("Give only one of --user, --users and --items.")
    with open_store(store, {"namespace": namespace}, auto_refresh=False) as shop:
        if items:
            shop.export_catalog(output or "-", format=format)
        elif users:
            shop.export_users(output or "-", format=format)
        elif not len(shop.export(output or "-", user=user, format=format)):
            notice("There are no events" + ("." if user is None else f' of the user "{user}".'))


def copy_command(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="The store to copy.")],
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A new SQLite file, or a postgresql:// URL.")
    ],
    namespace: flags.Namespace = None,
    target_namespace: Annotated[
        str | None, typer.Option(metavar="NAME", help="That of the copy, if it is another.")
    ] = None,
) -> None:
    """Copy a whole store, even while it is in use, to a new one on either database."""
    from alsoliked.live.db.address import Address

    with open_store(source, {"namespace": namespace}, auto_refresh=False) as shop:
        shop.copy(target, namespace=target_namespace or namespace)
    notice(f"Copied the store to {Address.of(target).shown}.")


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

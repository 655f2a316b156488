"""The commands that show shelves, and those that set them in a store."""

from typing import Annotated, Any

import msgspec
import typer

from alsoliked.cli import flags, lists
from alsoliked.cli.sources import is_store, open_source, open_store
from alsoliked.errors import InputError
from alsoliked.files.output.writing import choose_format, write_rows
from alsoliked.notices import notice
from alsoliked.ranking.shelves.questions import SHELF, SHELVES
from alsoliked.ranking.shelves.shelf import Shelf

_Store = Annotated[str, typer.Argument(metavar="STORE", help="A SQLite file or a URL.")]
_Name = Annotated[str, typer.Argument(metavar="NAME")]

shelf_command = lists.command_for(SHELF)
shelves_command = lists.command_for(SHELVES)


@flags.with_settings
def shelf_settings_command(
    source: flags.Source, given: flags.Given, format: flags.Format = None
) -> None:
    """List the shelves, with their settings."""
    format, rows = choose_format(None, format), []
    for name, shelf in open_source(source, given, needs_model=False).shelf_settings().items():
        is_nested = format in ("json", "jsonl")
        settings = msgspec.to_builtins(shelf) if is_nested else msgspec.json.encode(shelf).decode()
        rows.append({"name": name, "settings": settings})
    write_rows(rows, ["name", "settings"], None, format)


def set_shelf_command(
    store: _Store,
    name: _Name,
    settings: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SETTING=VALUE...",
            help=f"Any of: {', '.join(Shelf.__struct_fields__)}. Give a list or a table as JSON.",
        ),
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the other settings. SETTING= then clears one.")
    ] = False,
    namespace: flags.Namespace = None,
) -> None:
    """Make or replace a shelf in a store."""
    given = dict(map(_setting, settings or ()))
    with _opened(store, namespace) as shop:
        shop.set_shelf(name, shop.shelf_settings().get(name) if keep else None, **given)
    notice(f'Set the shelf "{name}".')


def delete_shelf_command(store: _Store, name: _Name, namespace: flags.Namespace = None) -> None:
    """Delete a shelf from a store."""
    with _opened(store, namespace) as shop:
        if not shop.delete_shelf(name):
            raise InputError(f"There is no shelf {name!r:.100}. shelf-settings lists them.")
    notice(f'Deleted the shelf "{name}".')


def _opened(store: str, namespace: str | None) -> Any:
    if not is_store(store):
        raise InputError(f"{store} is not a store. Put a model's shelves in a file, for --config.")
    return open_store(store, {"namespace": namespace})


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{text!r:.100} is not SETTING=VALUE, as in n=8.")
    name = name.replace("-", "_")
    if name in ("where", "title") or not value.startswith(("[", "{")):
        return name, value or None
    try:
        return name, msgspec.json.decode(value)
    except msgspec.DecodeError as error:
        raise InputError(f"{name}: {error}. In JSON, text has double quotes.") from None

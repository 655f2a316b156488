"""The command that starts the HTTP service."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import alsoliked
from alsoliked.cli import flags
from alsoliked.cli.sources import is_store, open_source
from alsoliked.errors import InputError, import_extra

if TYPE_CHECKING:
    from alsoliked.ranking.recommender import Recommender


@flags.with_settings
def serve_command(
    source: flags.Source,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs ALSOLIKED_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes that answer.")] = 1,
    create: Annotated[
        bool, typer.Option("--create", help="Make SOURCE as an empty store if it is not there.")
    ] = False,
    *,
    given: flags.Given,
) -> None:
    """Answer over HTTP, with a page to explore. Only a store takes writes."""
    if create and not is_store(source, given):
        raise InputError("--create makes a store. Name one: shop.db, say, or a postgresql:// URL.")
    import_extra("granian", "server")
    from alsoliked.server.running import serve

    serve(source, partial(_open, source, given, create), host, port, workers)


def _open(source: str, given: flags.Given, create: bool) -> "Recommender":
    if create:
        alsoliked.connect(source, namespace=given.get("namespace")).close()
    return open_source(source, given)

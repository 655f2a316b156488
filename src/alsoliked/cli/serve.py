"""The command that starts the HTTP service."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import alsoliked
from alsoliked.cli import flags
from alsoliked.cli.sources import is_store, open_source
from alsoliked.errors import InputError, import_extra
from alsoliked.live.errors import StoreMissingError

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
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="ORIGIN", help="A site whose pages may call with visitor tokens."),
    ] = None,
    trusted_proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="NETWORK", help="A proxy whose X-Forwarded-For is believed."),
    ] = None,
    visitor_rate: Annotated[
        int, typer.Option(min=1, help="Requests and events a minute, for each visitor.")
    ] = 120,
    guest_rate: Annotated[
        int, typer.Option(min=0, help="New guests an hour, for each address. 0 takes none.")
    ] = 20,
    access_log: Annotated[
        bool, typer.Option("--access-log", help="Log each request, with no keys or ids.")
    ] = False,
    *,
    given: flags.Given,
) -> None:
    """Answer over HTTP, with a page to explore. Only a store takes writes."""
    if create and not is_store(source, given):
        raise InputError("--create makes a store. Name one: shop.db, say, or a postgresql:// URL.")
    import_extra("granian", "server")
    from alsoliked.server.running import serve
    from alsoliked.server.visitors import Visitors

    visitors = Visitors(None, allow_origin or (), trusted_proxy or (), visitor_rate, guest_rate)
    serve(source, partial(_open, source, given, create), host, port, workers, visitors, access_log)


def _open(source: str, given: flags.Given, create: bool) -> "Recommender":
    if create:
        alsoliked.connect(source, namespace=given.get("namespace")).close()
    try:
        return open_source(source, given)
    except StoreMissingError as error:
        raise StoreMissingError(f"{error} To start with an empty one, add --create.") from None

"""The command that starts the HTTP service."""

from functools import partial
from typing import Annotated

import typer

from alsoliked.cli import flags
from alsoliked.cli.sources import open_source
from alsoliked.errors import import_extra


@flags.with_settings
def serve_command(
    source: flags.Source,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs ALSOLIKED_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes that answer.")] = 1,
    *,
    given: flags.Given,
) -> None:
    """Answer over HTTP, with a page to explore. Only a store takes writes."""
    for module in ("granian", "litestar", "prometheus_client"):
        import_extra(module, "server")
    from alsoliked.server.running import serve

    serve(partial(open_source, source, given), host, port, workers)

"""The command that publishes lists."""

from typing import Annotated

import typer

from alsoliked.cli import flags, spark
from alsoliked.cli.sources import open_source
from alsoliked.notices import notice
from alsoliked.publishing.frames import LISTS, USUAL_LISTS
from alsoliked.publishing.lists import publisher


@flags.with_settings
def publish_command(
    source: flags.Source,
    to: Annotated[
        str, typer.Option(metavar="URL", help="redis://..., postgresql://... or a SQLite file.")
    ],
    n: Annotated[int, typer.Option("-n", help="The length of each list.")] = 20,
    lists: Annotated[
        list[str] | None,
        typer.Option(
            "--list",
            metavar="NAME",
            help=f"Publish only this. Repeats. One of {', '.join(LISTS)}; "
            f"by default the first {len(USUAL_LISTS)}.",
        ),
    ] = None,
    prefix: Annotated[str, typer.Option(help="What keys and tables start with.")] = "alsoliked",
    master: spark.Master = None,
    block_size: spark.BlockSize = None,
    *,
    given: flags.Given,
) -> None:
    """Put lists in Redis or SQL tables, for applications in any language."""
    publish = publisher(to, lists, prefix)
    if spark.wanted(master, block_size):
        with spark.fitted(master, block_size, source, given) as model:
            counts = publish(model, n)
    else:
        counts = publish(open_source(source, given), n)
    notice(f"Published rows: {', '.join(f'{name} {count:,}' for name, count in counts.items())}.")

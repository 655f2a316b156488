"""The command that saves a model."""

from pathlib import Path
from typing import Annotated

import typer

from alsoliked.cli import flags, spark
from alsoliked.cli.sources import open_source
from alsoliked.files.paths import check_destination
from alsoliked.notices import notice


@flags.with_settings
def fit_command(
    source: flags.Source,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save.")],
    master: spark.Master = None,
    block_size: spark.BlockSize = None,
    *,
    given: flags.Given,
) -> None:
    """Fit once and save, so that later commands answer at once."""
    if spark.wanted(master, block_size):
        check_destination(output)
        with spark.fitted(master, block_size, source, given) as model:
            model.save(output)
        notice(f"Saved the tables of {len(model.items):,} items, and no users, to {output}.")
        return
    recommender = open_source(source, given)
    recommender.save(output)
    users, items = len(recommender.users), len(recommender.items)
    notice(f"Saved {recommender.model.name} of {users:,} users and {items:,} items to {output}.")

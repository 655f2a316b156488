"""The command that saves a model."""

from pathlib import Path
from typing import Annotated

import typer

from alsoliked.cli import flags
from alsoliked.cli.sources import open_source
from alsoliked.errors import InputError
from alsoliked.notices import notice


@flags.with_settings
def fit_command(
    source: flags.Source,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save.")],
    *,
    given: flags.Given,
) -> None:
    """Fit once and save, so that later commands answer at once."""
    if not output.expanduser().parent.is_dir():
        raise InputError(f"Cannot write {output}: there is no folder {output.parent}.")
    recommender = open_source(source, given)
    recommender.save(output)
    users, items = len(recommender.users), len(recommender.items)
    notice(f"Saved {recommender.model.name} of {users:,} users and {items:,} items to {output}.")

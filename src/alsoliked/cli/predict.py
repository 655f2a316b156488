"""The command that predicts ratings."""

from typing import Annotated

import typer

from alsoliked.cli import flags
from alsoliked.cli.sources import open_source
from alsoliked.errors import InputError
from alsoliked.files.writing import choose_format, write_frame, write_rows


@flags.with_settings
def predict_command(
    source: flags.Source,
    user: Annotated[str | None, typer.Argument()] = None,
    item: Annotated[str | None, typer.Argument(help="An id or title.")] = None,
    pairs: Annotated[
        str | None, typer.Option(metavar="FILE", help="A file of users and items.")
    ] = None,
    format: flags.Format = None,
    output: flags.Output = None,
    *,
    given: flags.Given,
) -> None:
    """The rating that a user would give an item."""
    if (item is None) if pairs is None else (user is not None):
        raise InputError("Give a user and an item, or --pairs FILE.")
    format = choose_format(output, format)
    recommender = open_source(source, given)
    if user is None or item is None:
        write_frame(recommender.predict_all(pairs), output, format)
        return
    found = recommender.find_item(item)
    row = {"user": user, "item": found, "rating": recommender.predict(user, found)}
    write_rows([row], list(row), output, format)

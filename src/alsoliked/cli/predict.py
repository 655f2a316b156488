"""The command that predicts ratings."""

from typing import Annotated

import typer

from alsoliked.cli import flags
from alsoliked.cli.sources import is_store, open_source
from alsoliked.errors import InputError
from alsoliked.files.output.writing import choose_format, write_frame, write_rows
from alsoliked.ranking.signature import is_saved_model

FOR_PAIRS = ("user_column", "item_column", "encoding", "skip_bad_rows")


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
    # How to find the two ids goes for the pairs too. A saved model or a store reads nothing else.
    reading = {name: given[name] for name in FOR_PAIRS if name in given and pairs is not None}
    if is_store(source, given) or is_saved_model(source):
        given = {name: value for name, value in given.items() if name not in reading}
    recommender = open_source(source, given, needs_model=False)
    if user is None or item is None:
        write_frame(recommender.predict_all(pairs, **reading), output, format)
        return
    found = recommender.find_item(item)
    is_number = isinstance(next(iter(recommender.users), ""), int) and user.isdecimal()
    row = {
        "user": int(user) if is_number else user,
        "item": found,
        "rating": recommender.predict(user, found),
    }
    write_rows([row], list(row), output, format)

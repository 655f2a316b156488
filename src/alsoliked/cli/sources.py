"""Opening SOURCE, whichever kind it is."""

import os
from typing import TYPE_CHECKING

import alsoliked
from alsoliked.cli.flags import Given, flag_name
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.models.configuration import MODEL_FIELDS
from alsoliked.ranking.signature import is_saved_model

if TYPE_CHECKING:
    from alsoliked.ranking.recommender import Recommender


def open_source(source: str, given: Given, needs_model: bool = True) -> "Recommender":
    """Without `needs_model`, a data file is only counted, unless a model is asked for."""
    threads = Rules(threads=given.get("threads")).threads
    if threads is not None:
        # Polars and BLAS read these when they are first imported.
        os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    if is_saved_model(source):
        refuse_settings(given, f"{source} is a saved model, whose settings were fixed by its fit")
        return alsoliked.load(source, threads=threads)
    if not (needs_model or given.keys() & {"model", "config", *MODEL_FIELDS}):
        given = {**given, "model": "popular"}
    return alsoliked.fit(source, **given)


def refuse_settings(given: Given, reason: str) -> None:
    if fixed := [flag_name(name) for name in given if name != "threads"]:
        raise InputError(f"{reason}. Leave out {', '.join(fixed)}, or use the data file.")

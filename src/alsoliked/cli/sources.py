"""Opening SOURCE, whichever kind it is."""

import os
from typing import TYPE_CHECKING

import alsoliked
from alsoliked.cli.flags import Given, flag_name
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.live.db import address
from alsoliked.models.configuration import MODEL_FIELDS, read_config
from alsoliked.ranking.signature import is_saved_model

if TYPE_CHECKING:
    from alsoliked.live.store import Store
    from alsoliked.ranking.recommender import Recommender


def is_store(source: str, given: Given | None = None) -> bool:
    """Quick, and opens no store. With `--query` a database is data to read, not a store."""
    given = given or {}
    found = "query" not in given and not is_saved_model(source) and address.is_store(source)
    if "namespace" in given and not found:
        raise InputError("--namespace is for a store, and SOURCE is not one.")
    return found


def open_source(source: str, given: Given, needs_model: bool = True) -> "Recommender":
    """Without `needs_model`, no ranking model is fitted unless one is asked for.

    Similar items, similar people and ratings are the same under the default and under popular.
    """
    if is_store(source, given):
        if fixed := [flag_name(name) for name in given if name not in ("threads", "namespace")]:
            raise InputError(
                f"A store keeps its own settings. Leave out {', '.join(fixed)}. Try settings with "
                "`alsoliked evaluate`, and save them with `alsoliked refresh`."
            )
        return open_store(source, dict(given))
    threads = limit_threads(given)
    if is_saved_model(source):
        rest = dict(given)
        config = rest.pop("config") if "shelves" in read_config(given.get("config")) else None
        refuse_settings(rest, f"{source} is a saved model, whose settings were fixed by its fit")
        return alsoliked.load(source, threads=threads, config=config)
    if not (needs_model or given.keys() & {"model", "config", *MODEL_FIELDS}):
        given = {**given, "model": "popular"}
    return alsoliked.fit(source, **given)


def open_store(source: str, given: Given, auto_refresh: bool = True) -> "Store":
    """Never makes one. Takes the namespace out of `given`, leaving the settings."""
    threads, namespace = limit_threads(given), given.pop("namespace", None)
    return alsoliked.connect(
        source, namespace=namespace, create=False, auto_refresh=auto_refresh, threads=threads
    )


def limit_threads(given: Given) -> int | None:
    threads = Rules(threads=given.get("threads")).threads
    if threads is not None:
        # Polars and BLAS read these when they are first imported.
        os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
    return threads


def refuse_settings(given: Given, reason: str) -> None:
    if fixed := [flag_name(name) for name in given if name != "threads"]:
        raise InputError(f"{reason}. Leave out {', '.join(fixed)}, or use the data file.")

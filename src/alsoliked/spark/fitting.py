"""From a Spark frame of events to a model."""

import os
from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame

from alsoliked.data.events import Events
from alsoliked.data.ids import Ids
from alsoliked.data.options import changed
from alsoliked.errors import InputError
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.models.configuration import Config, Settings, read_config, settings_from
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.settings import EASE
from alsoliked.models.knn.settings import KNN, ItemKNN, UserKNN
from alsoliked.models.settings import Model
from alsoliked.notices import notice
from alsoliked.spark.blocks import Shared
from alsoliked.spark.failures import explained
from alsoliked.spark.people import People
from alsoliked.spark.reading import read
from alsoliked.spark.recommender import SparkRecommender
from alsoliked.spark.sessions import cores_of, read_parquet
from alsoliked.spark.shuffle import Cache
from alsoliked.spark.sizing import Sizing

MODELS = (EASE, ItemKNN, UserKNN)


def fit(
    data: DataFrame | str | os.PathLike[str],
    model: Model | str | Mapping[str, Any] | None = None,
    *,
    catalog: Any = None,
    config: Config | None = None,
    master: str | None = None,
    block_size: int | None = None,
    **options: Any,
) -> SparkRecommender:
    """Learn from a Spark frame, or from Parquet at a path that the cluster can read.

    The settings are those of `alsoliked.fit`. `master` says where to start Spark for a path, if it
    is not running. `block_size` sets how much memory a task takes.
    """
    settings, chosen = _settings(config, model, options)
    sizing = Sizing() if block_size is None else Sizing(block_size=block_size)
    if not isinstance(data, DataFrame | str | os.PathLike):
        raise InputError(
            f"alsoliked.spark.fit takes a Spark DataFrame or a path, not a {type(data).__name__}. "
            "For data that is on this machine, use alsoliked.fit."
        )
    if isinstance(catalog, DataFrame):
        with explained():
            catalog = catalog.toArrow()
    catalog = None if catalog is None else read_catalog(catalog, settings.reading)
    if isinstance(data, DataFrame):
        frame, path = data, None
    else:
        frame = read_parquet(master, path := os.fspath(data))
    if frame.isStreaming:
        raise InputError("The frame is a stream. Fit on the table or folder that it is written to.")

    chunks, cache = Cache(), Cache()
    try:
        reading = read(frame, path, settings, sizing, chunks)
        # By now the executors have joined.
        sizing = changed(sizing, cores=cores_of(frame.sparkSession))
        items = reading.items if catalog is None else reading.items.union(catalog.items)
        shared = Shared(Ids(items.texts, items.integer), reading.summary, settings.rules)
        by = {
            role: People.of(reading, role, shared, sizing, cache) for role in reading.stats.samples
        }
    except BaseException:
        cache.clear()
        raise
    finally:
        chunks.clear()
    # With nobody named, each basket stands for a person.
    people = by.get("user") or by["basket"]
    return SparkRecommender(
        chosen, people, by.get("basket"), catalog and catalog.over(items), cache
    )


def _settings(
    config: Config | None, model: Any, options: dict[str, Any]
) -> tuple[Settings, EASE | KNN]:
    settings = settings_from(config, model=model, **options)
    if "shelves" in options or "shelves" in read_config(config):
        notice("A model from Spark is saved without shelves. Give their file to load or serve.")
    if not isinstance(chosen := settings.model, MODELS):
        names = ", ".join(each().name for each in MODELS)
        raise InputError(f"The model {chosen.name} does not run on Spark. Those that do: {names}.")
    if isinstance(chosen, KNN) and not (measure := chosen.resolved_measure()).built_in:
        # A formula that cannot be compiled is refused now, and not in every task an hour later.
        events = Events.from_columns(["a", "a"], ["b", "c"])
        Dataset.of(events, settings.rules, quiet=True).given.between_items(measure, 0).table(1)
    return settings, chosen

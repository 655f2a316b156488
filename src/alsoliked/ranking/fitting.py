"""The two ways to get a recommender without a store."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from alsoliked.data.events import Events
from alsoliked.models.configuration import Config, Settings, settings_from
from alsoliked.models.dataset import Dataset
from alsoliked.models.settings import Model
from alsoliked.notices import notice
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.snapshot import Snapshot


def fit(
    data: Any,
    model: Model | str | Mapping[str, Any] | None = None,
    *,
    catalog: Any = None,
    config: Config | None = None,
    **options: Any,
) -> Recommender:
    """Learn from a path or glob, a data frame, a SciPy matrix, or an iterable of dicts or tuples.

    `options` are settings, such as `weights={"view": 0.1}` or `user_column="customer"`. They
    override those in `config`, a TOML file.
    """
    settings = settings_from(config, model=model, **options)
    return Recommender(Snapshot.of(settings.model, read_dataset(data, catalog, settings)))


def read_dataset(data: Any, catalog: Any, settings: Settings) -> Dataset:
    if catalog is not None:
        from alsoliked.files.catalog.reading import read_catalog

        catalog = read_catalog(catalog, settings.reading)
    if not isinstance(data, Events):
        from alsoliked.files.reading import read_events

        data = read_events(data, settings.reading).events
    if catalog is not None and not any(data.items.find(text) >= 0 for text in catalog.items.texts):
        notice(
            f'No item of the catalogue, such as "{catalog.items.texts[0]}", is among the events\' '
            f'items, such as "{data.items.texts[0]}". Check its ids, or set catalog_item_column.'
        )
    return Dataset.of(data, settings.rules, catalog)


def load(
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    measure: Callable[..., float] | None = None,
) -> Recommender:
    """Open a saved model. If it was fitted with a function of your own, pass that as `measure`."""
    from alsoliked.ranking.saving import open_saved

    return Recommender(open_saved(path, threads, measure))

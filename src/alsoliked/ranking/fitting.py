"""The two ways to get a recommender without a store."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from alsoliked.data.events import Events
from alsoliked.models.configuration import Config, Settings, read_config, settings_from
from alsoliked.models.dataset import Dataset
from alsoliked.models.settings import Model
from alsoliked.notices import notice
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.segments import Profiles
from alsoliked.ranking.shelves.questions import shelves_from
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.snapshot import Snapshot


def fit(
    data: Any,
    model: Model | str | Mapping[str, Any] | None = None,
    *,
    catalog: Any = None,
    users: Any = None,
    config: Config | None = None,
    **options: Any,
) -> Recommender:
    """Learn from a path or glob, a data frame, a SciPy matrix, or an iterable of dicts or tuples.

    `options` are settings, such as `weights={"view": 0.1}` or `user_column="customer"`. They
    override those in `config`, a TOML file. `catalog` and `users` describe items and people.
    """
    settings = settings_from(config, model=model, **options)
    # Before the long work, as far as they can be checked without the data.
    for given in (read_config(config), options):
        shelves_from(given.get("shelves", {}))
    people = {}
    if users is not None:
        from alsoliked.files.catalog.people import read_people

        ids, fields = read_people(users, settings.reading)
        people = dict(zip(ids.texts, fields, strict=True))
    snapshot = Snapshot.of(settings.model, read_dataset(data, catalog, settings))
    return _with_shelves(Recommender(replace(snapshot, profiles=Profiles(people))), config, options)


def _with_shelves(recommender: Recommender, *configs: Config | None) -> Recommender:
    def read(config: Config | None) -> dict[str, Shelf]:
        return shelves_from(read_config(config).get("shelves", {}), recommender.check_shelf)

    shelves = recommender.snapshot().shelves
    for config in configs:
        if isinstance(config, str | os.PathLike):
            shelves.follow(Path(config).expanduser().absolute(), read)
        else:
            for name, shelf in read(config).items():
                shelves.put(name, shelf)
    return recommender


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
    config: Config | None = None,
) -> Recommender:
    """Open a saved model. If it was fitted with a function of your own, pass that as `measure`.

    Only the shelves are read from `config`: the other settings were fixed by the fit.
    """
    from alsoliked.ranking.saving import open_saved

    return _with_shelves(Recommender(open_saved(path, threads, measure)), config)

"""What is evaluated or tuned: data, a fitted model or a live store, all as one `Dataset`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from msgspec.structs import asdict, fields

from alsoliked.data.catalog import Catalog
from alsoliked.data.events import Events
from alsoliked.data.options import Options
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.files.options import DEFAULTS
from alsoliked.models.configuration import (
    Config,
    Settings,
    implies_another,
    read_config,
    settings_from,
)
from alsoliked.models.dataset import Dataset
from alsoliked.models.settings import Model
from alsoliked.ranking.fitting import load, read_dataset
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.signature import is_saved_model
from alsoliked.ranking.snapshot import Snapshot


class Configured(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def rules(self) -> Rules: ...


@runtime_checkable
class EventStore(Protocol):
    """What is asked of a live store."""

    @property
    def settings(self) -> Configured: ...

    def events(self) -> Events: ...

    def catalog(self) -> Catalog | None: ...


class Inputs(NamedTuple):
    data: Dataset
    settings: Settings
    fitted: Snapshot | None = None
    """The model in question, where the source holds it already fitted."""


def open_inputs(
    source: Any, catalog: Any, config: Config | None, options: Mapping[str, Any]
) -> Inputs:
    """A store or a fitted model brings its own settings, which `config` and `options` override."""
    if isinstance(source, EventStore):
        settings = _over(source.settings.model, source.settings.rules, config, options)
        if catalog is not None:
            return Inputs(read_dataset(source.events(), catalog, settings), settings)
        return Inputs(Dataset.of(source.events(), settings.rules, source.catalog()), settings)
    if isinstance(source, str | os.PathLike) and is_saved_model(source):
        source = load(source, threads=Rules(threads=options.get("threads")).threads)
    if isinstance(source, Recommender):
        return _fitted(source.snapshot(), catalog, config, options)
    settings = settings_from(config, **options)
    return Inputs(read_dataset(source, catalog, settings), settings)


def _fitted(
    snapshot: Snapshot, catalog: Any, config: Config | None, options: Mapping[str, Any]
) -> Inputs:
    data, model = snapshot.data, snapshot.engine.model
    settings = _over(model, data.rules, config, options)
    own = asdict(data.rules)
    fixed = [name for name, value in asdict(settings.rules).items() if value != own[name]]
    fixed = [name for name in fixed if name != "threads"] + ["catalog"] * (catalog is not None)
    if fixed:
        raise InputError(
            "A fitted model keeps its preferences, not the events they came from, so "
            f"{', '.join(fixed)} cannot change. Use the data file."
        )
    return Inputs(data, settings, snapshot if settings.model == model else None)


def _over(
    model: Model, rules: Rules, config: Config | None, options: Mapping[str, Any]
) -> Settings:
    settings = Settings(model, rules, DEFAULTS)
    for layer in (read_config(config), options):
        base = {**asdict(settings.rules), **asdict(settings.reading)}
        if not implies_another(settings.model, layer):
            base["model"] = settings.model
        settings = settings_from(base, **layer)
    return settings


def name_of(source: Any) -> str:
    """What a report calls the data. A URL may hold a password, and a folder's path a person."""
    if isinstance(source, EventStore):
        return "a live store"
    if isinstance(source, str | os.PathLike) and "://" not in str(source):
        return Path(source).absolute().name
    return "a fitted model" if isinstance(source, Recommender) else "the data given"


def non_defaults(options: Options) -> dict[str, Any]:
    values = asdict(options)
    return {f.name: values[f.name] for f in fields(options) if values[f.name] != f.default}

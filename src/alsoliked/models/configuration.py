"""Keywords, flags and TOML files all become settings here."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from alsoliked.data.options import changed
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError, suggestion
from alsoliked.files.options import ReadOptions
from alsoliked.models.settings import DEFAULT_MODEL, MODELS, ItemKNN, Model

Config = str | os.PathLike[str] | Mapping[str, Any]
MODEL_FIELDS = {field for model in MODELS.values() for field in model.__struct_fields__}


class Settings(NamedTuple):
    model: Model
    rules: Rules
    reading: ReadOptions


def settings_from(config: Config | None = None, **options: Any) -> Settings:
    """The settings in `config`, overridden by `options`. An unknown one is an error.

    `model` is a `Model`, a name, or a table with a `name`. Its fields may also stand on their own.
    """
    model, rules, reading = None, Rules(), ReadOptions()
    for layer in (_read(config), options):
        layer = dict(layer)
        choice = layer.pop("model", None)
        known = [*Rules.__struct_fields__, *ReadOptions.__struct_fields__, *MODEL_FIELDS]
        for name in layer:
            if name not in known:
                raise InputError(f'Unknown setting "{name}". {suggestion(name, ["model", *known])}')
        if rules.weights and isinstance(layer.get("weights"), Mapping):
            layer["weights"] = {**rules.weights, **layer["weights"]}
        rules = changed(rules, **_some(layer, Rules.__struct_fields__))
        reading = changed(reading, **_some(layer, ReadOptions.__struct_fields__))
        model = _model(model, choice, _some(layer, MODEL_FIELDS))
    return Settings(model or DEFAULT_MODEL(), rules, reading)


def model_from(choice: Model | str | Mapping[str, Any]) -> Model:
    if isinstance(choice, Model):
        return choice
    if isinstance(choice, type) and choice in MODELS.values():
        return choice()
    fields = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    if "name" not in fields:
        return _implied_by(fields)(**fields)
    name = str(fields.pop("name"))
    if name not in MODELS:
        raise InputError(f'Unknown model "{name}". {suggestion(name, MODELS)}')
    return MODELS[name](**fields)


def _model(earlier: Model | None, choice: Any, fields: dict[str, Any]) -> Model | None:
    if choice is not None and not (earlier is not None and choice == earlier.name):
        earlier = model_from(choice)
    if not fields:
        return earlier
    return model_from(fields) if earlier is None else changed(earlier, **fields)


def _implied_by(fields: Mapping[str, Any]) -> type[Model]:
    """With no model named: the first that has these settings, so a measure means item-kNN."""
    for model in (DEFAULT_MODEL, ItemKNN, *MODELS.values()):
        if set(fields) <= set(model.__struct_fields__):
            return model
    return ItemKNN


def _some(values: Mapping[str, Any], names: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _read(config: Config | None) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    try:
        values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {config}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{config} is not TOML in UTF-8: {error}.") from None
    return {name.replace("-", "_"): value for name, value in values.items()}

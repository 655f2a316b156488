"""Keywords, flags and TOML files all become settings here."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from alsoliked.data.options import changed
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError, suggestion
from alsoliked.files.options import ReadOptions
from alsoliked.models.registry import DEFAULT_MODEL, DEFAULT_SETTINGS, MODELS, model_named
from alsoliked.models.settings import Model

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
    rules, reading, layers = Rules(), ReadOptions(), (dict(read_config(config)), dict(options))
    choices = [layer.pop("model", None) for layer in layers]
    for layer in layers:
        # These are read where lists are made.
        layer.pop("shelves", None)
        known = [*Rules.__struct_fields__, *ReadOptions.__struct_fields__, *MODEL_FIELDS]
        for name in layer:
            if name not in known:
                raise InputError(f'Unknown setting "{name}". {suggestion(name, ["model", *known])}')
        if rules.weights and isinstance(layer.get("weights"), Mapping):
            layer["weights"] = {**rules.weights, **layer["weights"]}
        rules = changed(rules, **_some(layer, Rules.__struct_fields__))
        reading = changed(reading, **_some(layer, ReadOptions.__struct_fields__))
    fields, overrides = (_some(layer, MODEL_FIELDS) for layer in layers)
    return Settings(_model(choices[0], fields, choices[1], overrides), rules, reading)


def model_from(choice: Model | str | Mapping[str, Any]) -> Model:
    if isinstance(choice, Model):
        return choice
    if isinstance(kind := cast(object, choice), type) and issubclass(kind, Model):
        return kind()
    fields = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    if "name" not in fields:
        implied = _implied_by(fields)
        return implied(**(DEFAULT_SETTINGS if implied is DEFAULT_MODEL else {}) | fields)
    name = str(fields.pop("name"))
    if (model := model_named(name)) is None:
        raise InputError(f'Unknown model "{name}". {suggestion(name, MODELS)}')
    return model(**fields)


def implies_another(model: Model, options: Mapping[str, Any]) -> bool:
    """Whether they name no model but set what this one lacks: a measure alone means item-kNN."""
    foreign = options.keys() & MODEL_FIELDS - set(model.__struct_fields__)
    return options.get("model") is None and bool(foreign)


def _model(first: Any, fields: dict[str, Any], second: Any, overrides: dict[str, Any]) -> Model:
    """From the file's choice and loose fields, and then the caller's."""
    model = None if first is None else model_from(first)
    if second is not None and not (model is not None and second == model.name):
        other = model_from(second)
        if not isinstance(second, str):
            fields = {}
        elif model is not None:
            # The rest were meant for the model that the file names.
            fields = _some(fields, other.__struct_fields__)
        model = other
    fields = {**fields, **overrides}
    return model_from(fields) if model is None else changed(model, **fields)


def _implied_by(fields: Mapping[str, Any]) -> type[Model]:
    """With no model named: the first that has these settings, so a measure means item-kNN."""
    for model in MODELS.values():
        if set(fields) <= set(model.__struct_fields__):
            return model
    for name in sorted(fields.keys() - MODEL_FIELDS):
        raise InputError(f'Unknown setting "{name}". {suggestion(name, MODEL_FIELDS)}')
    raise InputError(f"No one model has all these settings: {', '.join(sorted(fields))}.")


def _some(values: Mapping[str, Any], names: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def read_config(config: Config | None) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    try:
        values = tomllib.loads(Path(config).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {config}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{config} is not TOML in UTF-8: {error}.") from None
    if isinstance(values.get("model"), dict):
        values["model"] = _underscored(values["model"])
    return _underscored(values)


def _underscored(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in table.items()}

"""Flags. Those for settings are made from the settings' own fields."""

import functools
import inspect
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import typer

from alsoliked.data.options import Options
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.files.options import ReadOptions
from alsoliked.files.paths import FileList, check_destination
from alsoliked.models.registry import DEFAULT_MODEL, MODELS

Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="Data files or a glob, a saved model or a store.")
]
Everyone = Annotated[bool, typer.Option("--all", help="Make every list.")]
Format = Annotated[str | None, typer.Option(metavar="table|json|jsonl|csv|parquet")]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Write here; the extension sets the format."
    ),
]
_NAMESPACE_HELP = "Which store, where a database holds several."
Namespace = Annotated[str | None, typer.Option(metavar="NAME", help=_NAMESPACE_HELP)]

Given = dict[str, Any]
"""The settings that were given as flags, under the names that `alsoliked.fit` takes."""
# No argument can hold this.
BETWEEN_FILES = "\0"
Command = Callable[..., None]

_BESIDE_SETTINGS = {
    "model": (str, "|".join(MODELS), f"The model. By default {DEFAULT_MODEL().name}."),
    "config": (str, "FILE.toml", "A file of settings, which flags override."),
    "catalog": (list[str], "FILE", "The items' titles, categories and other fields. Repeats."),
    "users": (list[str], "FILE", "People's fields, such as their country. Repeats."),
    "namespace": (str, "NAME", _NAMESPACE_HELP),
}


def with_settings(command: Command) -> Command:
    """Add a flag for every setting. The command gets those that were used as `given`."""
    added = _setting_flags()

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        values = {name: arguments.pop(name) for name in added}
        given = {name: added[name][1](value) for name, value in values.items() if value is not None}
        if BETWEEN_FILES in arguments.get("source", ""):
            arguments["source"] = FileList.of(arguments["source"].split(BETWEEN_FILES))
        # Spark writes folders, which may be on another machine, and never over one.
        if arguments.get("output") and not arguments.get("master"):
            inputs = (arguments.get("source"), arguments.get("pairs"))
            check_destination(
                arguments["output"], *inputs, *map(given.get, ("catalog", "users", "config"))
            )
        command(**arguments, given=given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "given"]
    parameters = own + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, (annotation, _) in added.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def flag_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


@functools.cache
def _setting_flags() -> dict[str, tuple[Any, Callable[[Any], Any]]]:
    """For each setting, its flag's annotation and the way from its value to the setting's."""
    flags: dict[str, tuple[Any, Callable[[Any], Any]]] = {
        name: (Annotated[kind | None, typer.Option(metavar=metavar, help=text)], _unchanged)
        for name, (kind, metavar, text) in _BESIDE_SETTINGS.items()
    }
    groups: list[type[Options]] = [*MODELS.values(), Rules, ReadOptions]
    for group in groups:
        for field in msgspec.structs.fields(group):
            parts = list(parts_of(field.type))
            texts = [part.description for part in parts if getattr(part, "description", None)]
            if texts and field.name not in flags:
                flags[field.name] = _flag(field, parts, texts[0])
    return flags


def _flag(field: Any, parts: list[Any], text: str) -> tuple[Any, Callable[[Any], Any]]:
    """Values stay text, for the setting itself to check."""
    name = flag_name(field.name)
    origins: set[Any] = set(map(typing.get_origin, parts))
    if origins & {dict, tuple}:
        metavar, convert = ("NAME=NUMBER", _pairs) if dict in origins else ("NAME", _unchanged)
        option = typer.Option(name.removesuffix("s"), metavar=metavar, help=f"{text} Repeats.")
        return Annotated[list[str] | None, option], convert
    if bool in parts:
        names = name if field.default is False else f"{name}/--no-{name[2:]}"
        return Annotated[bool | None, typer.Option(names, help=text)], _unchanged
    words = [w for part in parts if typing.get_origin(part) is Literal for w in part.__args__]
    metavar = "|".join((["N"] if int in parts or float in parts else []) + words) or "TEXT"
    return Annotated[str | None, typer.Option(name, metavar=metavar, help=text)], _unchanged


def parts_of(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in typing.get_args(annotation):
        yield from parts_of(inner)


def _unchanged(value: Any) -> Any:
    return value


def _pairs(texts: list[str]) -> dict[str, float]:
    pairs = {}
    for text in texts:
        try:
            name, number = text.rsplit("=", 1)
            pairs[name] = float(number)
        except ValueError:
            raise InputError(f'"{text}" is not NAME=NUMBER, as in view=0.1.') from None
    return pairs

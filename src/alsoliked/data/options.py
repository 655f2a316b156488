"""Frozen, typed settings. A field is defined once; Python, flags and TOML all reach it."""

import functools
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from alsoliked.errors import InputError, suggestion

OptionsT = TypeVar("OptionsT", bound="Options")


class _Suggesting(msgspec.StructMeta):
    def __call__(cls, *args: Any, **values: Any) -> Any:
        known = cls.__struct_fields__
        for name in values:
            if name not in known:
                hint = suggestion(name, known) if known else "It has no settings."
                raise InputError(f'Unknown setting "{name}" for {cls.__name__}. {hint}')
        return super().__call__(*args, **values)


@functools.cache
def _fields(kind: "type[Options]") -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(kind)


class Options(msgspec.Struct, metaclass=_Suggesting, frozen=True, forbid_unknown_fields=True):
    """Checks each field against its annotation, however the settings were made.

    `Annotated[..., msgspec.Meta(description=...)]` on a field gives its flag's help.
    """

    def __post_init__(self) -> None:
        for field in _fields(type(self)):
            value = getattr(self, field.name)
            if value is field.default or isinstance(value, Options):
                continue
            try:
                checked = msgspec.convert(_plain(value), field.type, strict=False)
            except msgspec.ValidationError as error:
                raise InputError(f"Setting {field.name} cannot be {value!r}: {error}.") from None
            msgspec.structs.force_setattr(self, field.name, checked)


def _plain(value: Any) -> Any:
    """NumPy scalars, as a grid search gives them, count as Python's own."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    return value.item() if getattr(value, "shape", None) == () else value


def changed(options: OptionsT, **values: Any) -> OptionsT:
    """A checked copy with some fields set."""
    return type(options)(**{**msgspec.structs.asdict(options), **values})

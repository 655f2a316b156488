"""A shelf's settings, and how they are checked without any data. Nothing heavy is imported."""

import datetime
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from alsoliked.data.fields import checked_fields
from alsoliked.errors import InputError, suggestion
from alsoliked.ranking.parameters import (
    MAX_CART,
    MAX_FIELDS,
    MAX_WHERE_LENGTH,
    JsonCount,
    JsonId,
    JsonValues,
    Name,
)

MAX_SHELVES = 500
# Each boost may double the classes of items that are ranked apart.
MAX_BOOSTS = 8
MAX_PINS = 100
_NAME = re.compile(r"\w[\w.-]{0,99}")
_LISTS = ("types", "category", "exclude", "fields", "public_fields", "boost", "pin", "fill")

_Where = Annotated[str, Meta(max_length=MAX_WHERE_LENGTH)]
_Names = Annotated[tuple[Name, ...], Meta(max_length=MAX_FIELDS)]


class _Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Dated(_Settings, frozen=True, kw_only=True):
    """Dates are ISO text, in UTC unless they say otherwise. A date alone includes its whole day."""

    since: str | None = msgspec.field(default=None, name="from")
    until: str | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and _moment(self.since, 0) >= _moment(self.until, 1):
            raise ValueError("it ends before it begins")
        self.holds_at(0)

    def holds_at(self, now: float) -> bool:
        has_begun = self.since is None or _moment(self.since, 0) <= now
        return (self.until is None or now < _moment(self.until, 1)) and has_begun


class Boost(Dated, frozen=True):
    where: _Where
    by: Annotated[float, Meta(ge=1e-3, le=1e3, description="The factor; below 1 it buries.")]


class Pin(Dated, frozen=True):
    item: JsonId
    at: Annotated[JsonCount, Meta(description="Its place from 1; else the first free.")] | None = (
        None
    )


class Shelf(_Settings, frozen=True, repr_omit_defaults=True):
    """A question with its rules. Make one with `Shelf.of`, and a changed copy with `changed`."""

    ask: Annotated[str, Meta(description="The question, such as recommend.")] = "recommend"
    n: Annotated[JsonCount, Meta(description="How many to list.")] = 10
    title: Annotated[Name | None, Meta(description="A heading for the page to show.")] = None
    by: Annotated[str | None, Meta(description="As for similar_items.")] = None
    days: Annotated[float | None, Meta(description="As for popular.")] = None
    types: Annotated[_Names | None, Meta(description="As for history.")] = None
    include_seen: Annotated[bool, Meta(description="Offer what the person already has.")] = False
    where: Annotated[_Where | None, Meta(description='Choose by fields: "price < 20".')] = None
    values: Annotated[JsonValues, Meta(description="Defaults for each :name in where.")] = {}
    category: Annotated[_Names, Meta(description="Choose from these categories.")] = ()
    exclude: Annotated[
        tuple[JsonId, ...], Meta(max_length=MAX_CART, description="Leave these items out.")
    ] = ()
    diversity: Annotated[float, Meta(ge=0, le=1, description="Trade score for variety.")] = 0.0
    max_per_group: Annotated[
        JsonCount | Literal["all"] | None,
        Meta(description="The most from one group. By default 1."),
    ] = None
    boost: Annotated[
        tuple[Boost, ...], Meta(max_length=MAX_BOOSTS, description="Factors on some items' scores.")
    ] = ()
    pin: Annotated[
        tuple[Pin, ...], Meta(max_length=MAX_PINS, description="Items to show whatever they score.")
    ] = ()
    fill: Annotated[
        _Names | None, Meta(description="The questions that fill a short shelf, in order.")
    ] = None
    fields: Annotated[_Names, Meta(description="The catalogue's fields to give.")] = ()
    public_fields: Annotated[_Names, Meta(description="Fields that a browser may see too.")] = ()

    @classmethod
    def of(cls, settings: "Mapping[str, Any] | Shelf") -> "Shelf":
        """From settings as they are typed: one value may stand for a list, and an id for a pin."""
        if isinstance(settings, Shelf):
            settings = msgspec.to_builtins(settings)
        if not isinstance(settings, Mapping):
            raise InputError(f"A shelf is a table of settings, not a {type(settings).__name__}.")
        given = {str(name).replace("-", "_"): v for name, v in settings.items() if v is not None}
        for name in given.keys() - set(cls.__struct_fields__):
            hint = suggestion(name, cls.__struct_fields__)
            raise InputError(f"Unknown setting {name!r:.100} for a shelf. {hint}")
        if "values" in given:
            given["values"] = checked_fields(given["values"])
        plain = msgspec.to_builtins(given, enc_hook=_plain)
        for name in plain.keys() & set(_LISTS):
            plain[name] = plain[name] if isinstance(plain[name], list | tuple) else [plain[name]]
        plain["pin"] = [p if isinstance(p, dict) else {"item": p} for p in plain.get("pin", ())]
        for name in plain.keys() & {"ask", "fill"}:
            plain[name] = _underscored(plain[name])
        try:
            shelf = msgspec.convert(plain, cls, strict=False)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).replace("`", "").partition(" - at $.")
            raise InputError(f"{place or 'A shelf'}: {problem[:200]}.") from None
        shelf._check()
        return shelf

    def changed(self, **settings: Any) -> "Shelf":
        """A checked copy. None puts a setting back to its default."""
        return Shelf.of(msgspec.to_builtins(self) | settings)

    @property
    def options(self) -> dict[str, Any]:
        """Those that are the question's own."""
        given = {"by": self.by, "days": self.days, "types": self.types or None}
        return {name: value for name, value in given.items() if value is not None}

    def _check(self) -> None:
        from alsoliked.ranking.where.syntax import parse

        for text in (self.where, *(boost.where for boost in self.boost)):
            if text is not None:
                parse(text)
        if "*" in self.public_fields:
            raise InputError("public_fields must name each field, so that no new one is let out.")


def checked_name(name: object) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(
            f"A shelf's name is up to 100 letters, digits, dots and dashes, not {name!r:.120}."
        )
    return name


def _moment(text: str, days_after_a_date: int) -> float:
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r:.50} is not a date such as 2027-03-01") from None
    seconds = moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    return seconds + 86_400 * days_after_a_date * (len(text) <= len("2027-03-01"))


def _underscored(names: Any) -> Any:
    """A question may be spelt as its command is."""
    if isinstance(names, list | tuple):
        return list(map(_underscored, names))
    return names.replace("-", "_") if isinstance(names, str) else names


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"A shelf's setting cannot be a {type(value).__name__}.")

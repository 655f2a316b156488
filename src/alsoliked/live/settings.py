"""The settings that live in a store."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from alsoliked.data.event_types import DEFAULT_WEIGHTS, RECORDABLE
from alsoliked.data.events import RATING, UNTYPED
from alsoliked.data.lazy import lazy
from alsoliked.data.options import changed
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.files.options import ReadOptions
from alsoliked.live.outcomes.settings import Experiment, ReportSettings
from alsoliked.models.configuration import (
    MODEL_FIELDS,
    Config,
    Settings,
    implies_another,
    read_config,
    settings_from,
)
from alsoliked.models.registry import MODELS
from alsoliked.ranking.shelves.questions import shelves_from
from alsoliked.ranking.shelves.shelf import Shelf

DEFAULT_SCALE = 5.0
MOST_TYPES = 10_000


class StoredSettings(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    chosen: dict[str, Any] = {}
    """Only what was set, as `fit` takes it, so that the rest follows the defaults."""
    added_types: tuple[str, ...] = ()
    """Those that came with an import, or that once had a weight."""
    imported_types: tuple[str, ...] = ()
    """The same, from format 1. These weigh 1 by default, whatever their names mean."""
    lowest_rating: float | None = None
    """Settled by the first ratings: 0, unless they are an import that goes lower."""
    shelves: dict[str, Shelf] = {}
    experiments: dict[str, Experiment] = {}
    """The latest of each shelf."""
    reports: ReportSettings = ReportSettings()

    @lazy
    def resolved(self) -> Settings:
        return self.with_defaults(self.chosen)

    def with_defaults(self, options: Mapping[str, Any]) -> Settings:
        ones = dict.fromkeys(filter(Rules().knows, self.imported_types), 1.0)
        defaults = {"scale": DEFAULT_SCALE, "scale_bottom": 0, "weights": ones or None}
        return settings_from(
            defaults, **{n: v for n, v in options.items() if n not in defaults or v is not None}
        )

    @lazy
    def types(self) -> tuple[str, ...]:
        """Those that may be recorded."""
        return tuple(sorted({*self.listed_types, *RECORDABLE}))

    @lazy
    def listed_types(self) -> tuple[str, ...]:
        """The same, without other words for the known ones."""
        weighted = self.resolved.rules.weights or ()
        return tuple(sorted({*DEFAULT_WEIGHTS, *weighted, *self.added_types, *self.imported_types}))

    @lazy
    def plain_types(self) -> frozenset[str]:
        """Those whose values need no check."""
        return frozenset(self.types) - {RATING}

    @property
    def scale(self) -> float:
        return float(self.chosen.get("scale", DEFAULT_SCALE))

    @property
    def lowest_allowed(self) -> float:
        return float(min(self.lowest_rating or 0.0, self.chosen.get("scale_bottom", 0.0)))

    @property
    def scale_is_fixed(self) -> bool:
        return "scale" in self.chosen

    def takes_rating(self, rating: float | None) -> bool:
        """Whether the scale is settled and holds it, give or take a float32's rounding."""
        if rating is None or self.lowest_rating is None:
            return False
        return self.lowest_allowed <= rating / (1 + 1e-6) <= self.scale

    def with_scale(self, top: float, lowest: float | None = None) -> "StoredSettings":
        bottom = {"scale_bottom": -float(top)} if lowest and lowest < 0 else {}
        chosen = {**bottom, **self.chosen, "scale": float(top)}
        return replace(self, chosen=chosen, lowest_rating=lowest)

    def with_shelf(self, name: str, shelf: Shelf | None) -> "StoredSettings":
        shelves = {key: each for key, each in (self.shelves | {name: shelf}).items() if each}
        new = replace(self, shelves=shelves)
        return new.with_experiment_stopped(name) if shelf is None else new

    def with_experiment_stopped(self, name: str) -> "StoredSettings":
        if (running := self.experiments.get(name)) is None or running.stopped:
            return self
        ended = replace(running, stopped=time.time())
        return replace(self, experiments=self.experiments | {name: ended})

    def with_types(self, names: Iterable[str]) -> "StoredSettings":
        new = set(names) - set(self.listed_types)
        if len(new) + len(self.listed_types) > MOST_TYPES:
            raise InputError(f"A store holds at most {MOST_TYPES:,} types of event.")
        return replace(self, added_types=tuple(sorted({*self.added_types, *new})))

    def with_options(self, options: Mapping[str, Any]) -> "StoredSettings":
        """`options` are as `fit` takes them. Weights are added to those that were set before."""
        if not options:
            return self
        if "shelves" in options:
            new = replace(self, shelves=self.shelves | shelves_from(options["shelves"]))
            return new.with_options({key: options[key] for key in options if key != "shelves"})
        chosen = dict(self.chosen)
        if implies_another(self.resolved.model, options):
            chosen.pop("model", None)
        model, rules, _ = settings_from(chosen, **options)
        if type(model) not in MODELS.values():
            raise InputError("A store holds no code, so its model must be one of the named ones.")
        names = (chosen.keys() | options.keys()) & set(rules.__struct_fields__) - {"threads"}
        kept = {name: getattr(rules, name) for name in sorted(names)}
        if self.scale_is_fixed and kept["scale"] is None:
            kept["scale"] = self.scale
        if "model" in chosen or options.keys() & {"model", *MODEL_FIELDS}:
            kept["model"] = model
        plain = msgspec.json.decode(msgspec.json.encode(kept, enc_hook=_refuse_function))
        new = replace(self, chosen={key: plain[key] for key in plain if plain[key] is not None})
        # A type stays known when its weight is dropped: there may be events of it.
        return new.with_types(set(self.listed_types) - {UNTYPED})


def _refuse_function(value: object) -> None:
    raise InputError("A store holds no code, so its measure must be one of the named ones.")


def split_options(
    config: Config | None, options: Mapping[str, Any]
) -> tuple[dict[str, Any], ReadOptions, int | None]:
    """Into what a store keeps, how to read a source, and the threads that this process may use."""
    options = {name: value for name, value in options.items() if (name, value) != ("model", None)}
    from_file = dict(read_config(config))
    merged = from_file | options
    checked = settings_from(from_file, **options)
    if from_file.keys() & {"model", *MODEL_FIELDS}:
        merged = {name: merged[name] for name in merged.keys() - MODEL_FIELDS}
        merged["model"] = checked.model
    if "weights" in merged:
        merged["weights"] = checked.rules.weights
    passing = {*ReadOptions.__struct_fields__, "threads"}
    kept = {name: value for name, value in merged.items() if name not in passing}
    return kept, checked.reading, checked.rules.threads


def with_threads(settings: Settings, threads: int | None) -> Settings:
    if threads is None:
        return settings
    return settings._replace(rules=changed(settings.rules, threads=threads))

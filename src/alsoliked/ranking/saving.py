"""Saved models: a snapshot as facts and arrays, and back."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from alsoliked.data.catalog import Catalog
from alsoliked.data.histories import Histories
from alsoliked.data.ids import Ids
from alsoliked.data.options import changed
from alsoliked.data.packed_catalog import PackedCatalog, pack
from alsoliked.data.preferences import Preferences, Summary
from alsoliked.data.rules import Rules
from alsoliked.data.timelines import Timelines
from alsoliked.data.weighing import REFUSALS, REFUSED
from alsoliked.errors import ModelFileError
from alsoliked.files.output.atomic import mapped, replacing
from alsoliked.kernels.arrays import Array
from alsoliked.kernels.weighing import BLOCKED
from alsoliked.models.configuration import model_from
from alsoliked.models.dataset import Dataset
from alsoliked.models.knn.settings import UnsavedMeasure
from alsoliked.models.registry import model_named
from alsoliked.models.settings import Model
from alsoliked.ranking import model_file
from alsoliked.ranking.segments import PackedProfiles, Profiles
from alsoliked.ranking.shelves.keeping import Shelves
from alsoliked.ranking.shelves.shelf import Shelf
from alsoliked.ranking.snapshot import Snapshot

OwnMeasure = Callable[..., float] | None
_OWN_MEASURE = "function:"


def save(snapshot: Snapshot, path: str | os.PathLike[str]) -> None:
    pieces = list(to_pieces(snapshot))
    with replacing(Path(path)) as file:
        file.writelines(pieces)


def open_saved(path: str | os.PathLike[str], threads: int | None, measure: OwnMeasure) -> Snapshot:
    try:
        content = mapped(path)
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror}.") from None
    return from_bytes(content, str(path), threads, measure)


class Learnt(NamedTuple):
    """All of a saved model but the histories, which a store can weigh again from its events."""

    model: Model
    rules: Rules
    items: Ids
    catalog: Catalog | None
    kept: dict[str, Array]
    kept_for_baskets: dict[str, Array]


def describe_learnt(snapshot: Snapshot) -> tuple[dict[str, Any], dict[str, Array]]:
    """The facts and arrays that `read_learnt` takes. They name no one."""
    engine, data = snapshot.engine, snapshot.data
    entries, of_items = pack(snapshot.catalog) if snapshot.catalog else (None, {})
    facts = {
        "model": msgspec.to_builtins(engine.model, enc_hook=_name_of_measure),
        "rules": msgspec.to_builtins(changed(data.rules, threads=None)),
        "items": [data.items.texts, data.items.integer],
        "catalog": entries,
    }
    for_baskets = data.baskets.kept if data.baskets else {}
    kept = _named("people", data.kept) | _named("baskets", for_baskets)
    return facts, kept | _named("catalog", of_items)


def read_learnt(
    facts: dict[str, Any], arrays: dict[str, Array], threads: int | None, measure: OwnMeasure = None
) -> Learnt:
    items, catalog = Ids(*facts["items"]), None
    if (entries := facts["catalog"]) is not None:
        # Format 1 had them as a list.
        packed = entries if isinstance(entries, bytes) else msgspec.msgpack.encode(entries)
        catalog = PackedCatalog(items, packed, _part("catalog", arrays))
    return Learnt(
        model_from(_with_measure(facts["model"], measure)),
        Rules(**{**facts["rules"], "threads": threads}),
        items,
        catalog,
        _part("people", arrays),
        _part("baskets", arrays),
    )


def to_pieces(snapshot: Snapshot) -> Iterator[bytes | memoryview]:
    snapshot.engine.complete()
    (facts, arrays), data = describe_learnt(snapshot), snapshot.data
    facts["people"] = _describe(data, "people", arrays)
    facts["baskets"] = data.baskets and _describe(data.baskets, "baskets", arrays)
    facts["shelves"] = dict(snapshot.shelves.current())
    facts["profiles"] = snapshot.profiles.packed()
    return model_file.pack(facts, arrays)


def from_bytes(
    content: memoryview, name: str, threads: int | None = None, measure: OwnMeasure = None
) -> Snapshot:
    facts, arrays = model_file.unpack(content, name)
    if model_named(kind := facts["model"]["name"]) is None:
        raise ModelFileError(f"{name} holds a model of your own, {kind}. Import its class first.")
    model, rules, items, catalog, *kept = read_learnt(facts, arrays, threads, measure)

    def restore(part: str, own: dict[str, Array]) -> Dataset:
        histories = Histories(*(own.pop(field, None) for field in Histories._fields))  # type: ignore[arg-type]
        columns: Any = [own.pop(f"timelines.{field}", None) for field in Timelines._fields[1:]]
        names = facts[part].get("types")
        repeats = names and Timelines(tuple(names), *columns)
        users, summary = (
            Ids(*facts[part]["users"]),
            msgspec.convert(facts[part]["summary"], Summary),
        )
        if "shelves" not in facts and set(REFUSALS) & set(summary.types):
            # Format 1 did not tell a hidden item from a bookmarked one.
            refused = (histories.flags & BLOCKED) // BLOCKED * REFUSED
            histories = histories._replace(flags=histories.flags | refused)
        preferences = Preferences(users, items, histories, summary, rules, repeats)
        return Dataset(preferences, catalog, kept=own)

    data = restore("people", kept[0])
    vars(data)["baskets"] = facts["baskets"] and restore("baskets", kept[1])
    shelves = Shelves(msgspec.convert(facts.get("shelves", {}), dict[str, Shelf]))
    profiles = PackedProfiles(packed) if (packed := facts.get("profiles")) else Profiles()
    return replace(Snapshot.of(model, data), shelves=shelves, profiles=profiles)


def _describe(data: Dataset, part: str, arrays: dict[str, Array]) -> dict[str, Any]:
    preferences, repeats = data.preferences, data.preferences.repeats
    columns = {
        f"timelines.{field}": getattr(repeats, field, None) for field in Timelines._fields[1:]
    }
    arrays.update(_named(part, preferences.histories._asdict() | columns))
    users, names = [data.users.texts, data.users.integer], repeats and repeats.names
    return {"users": users, "summary": preferences.summary, "types": names}


def _named(part: str, arrays: Mapping[str, Array | None]) -> dict[str, Array]:
    return {f"{part}/{key}": array for key, array in arrays.items() if array is not None}


def _part(part: str, arrays: dict[str, Array]) -> dict[str, Array]:
    start = f"{part}/"
    return {key.removeprefix(start): arrays[key] for key in arrays if key.startswith(start)}


def _name_of_measure(measure: Any) -> str:
    return _OWN_MEASURE + (
        measure.name if isinstance(measure, UnsavedMeasure) else measure.__name__
    )


def _with_measure(fields: Any, measure: OwnMeasure) -> Any:
    """A model's saved settings, with a user's own measure put back wherever one stood."""
    if isinstance(fields, list):
        return [_with_measure(inner, measure) for inner in fields]
    if not isinstance(fields, dict):
        return fields
    fields = {key: _with_measure(inner, measure) for key, inner in fields.items()}
    if isinstance(name := fields.get("measure"), str) and name.startswith(_OWN_MEASURE):
        fields["measure"] = measure or UnsavedMeasure(name.removeprefix(_OWN_MEASURE))
    return fields

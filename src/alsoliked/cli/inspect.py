"""The command that shows how a source was understood."""

from typing import Annotated, Any

import msgspec
import typer

from alsoliked.cli import flags
from alsoliked.cli.sources import is_store, limit_threads, open_source, open_store, refuse_settings
from alsoliked.errors import InputError
from alsoliked.files.escapes import printable
from alsoliked.files.output.writing import choose_format, opened
from alsoliked.models.configuration import settings_from
from alsoliked.ranking.signature import is_saved_model

SOURCES_SHOWN = 3


@flags.with_settings
def inspect_command(
    source: flags.Source,
    format: Annotated[str | None, typer.Option(metavar="table|json|jsonl")] = None,
    output: flags.Output = None,
    *,
    given: flags.Given,
) -> None:
    """Show how a source is understood: its columns, rows, users, items and events."""
    format = choose_format(output, format)
    if format in ("csv", "parquet"):
        raise InputError(f"inspect writes a table or JSON, not {format}.")
    facts = _facts(source, given)
    text = msgspec.json.encode(facts)
    if format == "table":
        lines = [f"{label:<10} {printable(value)}".rstrip() for label, value in _lines(facts)]
        text = "\n".join(lines).encode()
    with opened(output) as file:
        file.write((msgspec.json.format(text) if format == "json" else text) + b"\n")


def _facts(source: str, given: flags.Given) -> dict[str, Any]:
    limit_threads(given)
    from alsoliked.data.preferences import Preferences
    from alsoliked.files import facts
    from alsoliked.files.catalog.reading import read_catalog
    from alsoliked.files.reading import Reading, read_events
    from alsoliked.models.dataset import Dataset
    from alsoliked.models.ease.description import learnt_of_time

    if is_store(source, given):
        with open_store(source, given, auto_refresh=False) as store:
            refuse_settings(given, "A store keeps its own settings")
            events, settings, catalog = store.events(), store.settings, store.catalog()
        reading = Reading.of(events, "the store", "store")
        preferences = Preferences.from_events(events, settings.rules)
        found = {"model": settings.model.name} | facts.of_reading(reading, preferences, catalog)
        model, data = settings.model, Dataset(preferences)
    elif is_saved_model(source):
        recommender = open_source(source, given)
        model, data = recommender.model, recommender.snapshot().data
        found = {"model": model.name} | facts.of_fitted(data.preferences, data.catalog)
    else:
        catalogs = given.pop("catalog", None)
        settings = settings_from(**given)
        catalog = read_catalog(catalogs, settings.reading) if catalogs else None
        reading = read_events(source, settings.reading, revenue=True)
        preferences = Preferences.from_events(reading.events, settings.rules)
        found = facts.of_reading(reading, preferences, catalog)
        model, data = settings.model, Dataset(preferences)
    return found | {"learnt": learnt_of_time(model, data)}


def _lines(facts: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [("Model", facts["model"])] if "model" in facts else []
    sources = facts.get("sources", [])
    for source in sources[:SOURCES_SHOWN]:
        form = ", ".join(f"{name} {value}" for name, value in source["form"].items())
        lines += [("Source", source["name"]), ("", form.removeprefix("format "))]
        chosen = (f"{role} = {column}" for role, column in source["columns"].items())
        if source["columns"]:
            lines.append(("Columns", ", ".join(chosen)))
        if source["unused"]:
            lines.append(("Not used", ", ".join(source["unused"])))
    if len(sources) > SOURCES_SHOWN:
        lines.append(("Source", f"and {len(sources) - SOURCES_SHOWN:,} more"))
    lines.append(("Rows", f"{facts['rows']:,} kept, {facts['skipped']:,} skipped"))
    lines += [("", f"{count:,} {why}") for why, count in facts.get("skipped_because", {}).items()]
    if facts.get("without_user"):
        lines.append(("", f"{facts['without_user']:,} kept as baskets only, having no user"))
    counted = [name for name in ("users", "items", "baskets") if facts.get(name)]
    lines += [(name.title(), f"{facts[name]:,}") for name in counted]
    lines.append(("Density", f"{facts['density'] * 100:.3g}% ({facts['pairs']:,} pairs)"))
    for number, kind in enumerate(facts["types"]):
        count = f"{kind['events']:,}, " if "events" in kind else ""
        text = f"{kind['type'] or '(no type)'}: {count}weight {kind['weight']:g}"
        lines.append(("" if number else "Events", text))
    if ratings := facts["ratings"]:
        text = "{lowest:g} to {highest:g} of {scale:g}; a like is {like_threshold:g} or more"
        lines.append(("Ratings", text.format(**ratings)))
    if facts.get("negative_amounts"):
        lines.append(("Amounts", f"{facts['negative_amounts']:,} negative, which subtract"))
    if time := facts.get("time"):
        lines.append(("Time", f"{time['first']} to {time['last']}"))
    lines += [("" if place else "Learnt", line) for place, line in enumerate(facts["learnt"])]
    if catalog := facts["catalog"]:
        text = "{items:,} items, {titles:,} titles, {categories:,} categories, {groups:,} groups, "
        lines.append(("Catalogue", (text + "{unavailable:,} unavailable").format(**catalog)))
        if catalog["fields"]:
            lines.append(("Fields", ", ".join(catalog["fields"])))
        lines.append(("", f"{catalog['missing']:,} item(s) with events have no entry"))
    return lines

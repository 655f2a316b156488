"""The figures that `inspect` shows."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from alsoliked.data.catalog import BLANK, Catalog
from alsoliked.data.events import RATING
from alsoliked.data.preferences import Preferences
from alsoliked.files.report import Reading

_ROLES = (
    *("user", "visitor", "item", "item name", "type", "rating", "amount", "time", "clock"),
    *("position", "basket", "id"),
)


def of_fitted(preferences: Preferences, catalog: Catalog | None) -> dict[str, Any]:
    """What is still known once events have become preferences: a row is a user and an item."""
    summary, rules = preferences.summary, preferences.rules
    users, items = len(preferences.users), len(preferences.items)
    pairs = len(preferences.histories.items)
    ratings = None
    if summary.lowest_rating is not None:
        ratings = {
            "lowest": float(f"{summary.lowest_rating:.7g}"),
            "highest": float(f"{summary.highest_rating:.7g}"),
            "scale": summary.top_rating,
            "like_threshold": rules.threshold(summary.top_rating),
        }
    return {
        "rows": pairs,
        "skipped": 0,
        "users": users,
        "items": items,
        "pairs": pairs,
        "density": pairs / max(users * items, 1),
        "types": [{"type": name, "weight": rules.weight(name)} for name in summary.types],
        "ratings": ratings,
        "catalog": None if catalog is None else _of_catalog(catalog, preferences),
    }


def of_reading(
    reading: Reading, preferences: Preferences, catalog: Catalog | None
) -> dict[str, Any]:
    events, report = reading.events, reading.report
    facts = of_fitted(preferences, catalog)
    for kind in facts["types"]:
        kind["events"] = int(events.of_types([kind["type"]]).sum())
    negative = 0 if events.value is None else (events.value < 0) & ~events.of_types([RATING])
    span = None
    if events.time is not None and not np.isnan(events.time).all():
        span = {"first": _iso(np.nanmin(events.time)), "last": _iso(np.nanmax(events.time))}
    sources = [
        {
            "name": source.name,
            "form": dict(sorted(source.form.items(), key=lambda entry: entry[0] != "format")),
            "columns": _in_order(source.columns),
            "unused": source.unused,
            "rows": source.rows,
            "skipped": source.skipped.total(),
        }
        for source in report.sources
    ]
    return facts | {
        "rows": report.rows,
        "skipped": report.skipped,
        "skipped_because": dict(report.reasons.most_common()),
        "without_user": report.without_user,
        "events": len(events),
        "baskets": len(events.by_basket().users),
        "negative_amounts": int(np.sum(negative)),
        "time": span,
        "sources": sources,
    }


def _in_order(columns: dict[str, str]) -> dict[str, str]:
    roles = [*_ROLES, *(role for role in columns if role not in _ROLES)]
    return {role: columns[role] for role in roles if role in columns}


def _of_catalog(catalog: Catalog, preferences: Preferences) -> dict[str, Any]:
    return {
        "items": sum(entry != BLANK for entry in catalog.entries),
        "titles": sum(entry.title is not None for entry in catalog.entries),
        "categories": len(catalog.categories),
        "groups": int(catalog.groups.max(initial=-1)) + 1,
        "unavailable": int((~catalog.available).sum()),
        "fields": list(dict.fromkeys(name for entry in catalog.entries for name in entry.fields)),
        "missing": sum(entry == BLANK for entry in catalog.over(preferences.items).entries),
    }


def _iso(seconds: float) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(seconds))
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")

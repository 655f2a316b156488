"""Each row's type of event: read, given, or implied by the other columns."""

from collections.abc import Mapping

import numpy as np

from alsoliked.data.event_types import (
    DEFAULT_WEIGHTS,
    DISLIKE,
    IMPRESSION,
    PURCHASE,
    REFUND,
    meaning_of,
)
from alsoliked.data.events import RATING, UNTYPED, clean_type
from alsoliked.errors import InputError
from alsoliked.files.columns.labels import Labels
from alsoliked.files.columns.lookup import Roles, named
from alsoliked.files.columns.numbers import Numbers
from alsoliked.files.columns.roles import outcome_type
from alsoliked.files.formats.table import Table
from alsoliked.files.limits import MAX_EVENT_TYPES
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import ORDER, shopify_order_columns
from alsoliked.kernels.arrays import Array

# For these, an amount of 0 says that none was bought or played.
_MEASURED = (PURCHASE, REFUND, "play")


def types_of(
    table: Table,
    roles: Roles,
    options: ReadOptions,
    labels: Labels | None,
    numbers: Mapping[str, Numbers],
) -> tuple[list[str], Array | None]:
    """Names, which may repeat, and each row's position among them. None stands for the first."""
    given = clean_type(options.type)
    if labels is not None:
        if len(labels.texts) > MAX_EVENT_TYPES:
            raise InputError(
                f"{table.name}: {table.label(roles['type'])} has more than "
                f"{MAX_EVENT_TYPES:,} different values, too many for event types. "
                "Name the right column with --type-column, or pass --type-column none."
            )
        return [clean_type(text) or given for text in labels.texts], labels.codes.astype(np.int16)
    if outcomes := {
        role: outcome_type(roles[role]) for role in roles if role.startswith("outcome")
    }:
        # A row is the weightiest thing that it says was done. With none, the item was only shown.
        weights = {**DEFAULT_WEIGHTS, DISLIKE: np.inf}
        ranked = sorted(outcomes, key=lambda role: weights[outcomes[role] or UNTYPED])
        kind = np.zeros(len(numbers["outcome"].values), np.int16)
        for number, role in enumerate(ranked, 1):
            kind[numbers[role].values > 0] = number
        neither = given if set(outcomes.values()) == {DISLIKE} else IMPRESSION
        return [neither, *(outcomes[role] or given for role in ranked)], kind
    return [given or (PURCHASE if _lists_orders(table, roles) else UNTYPED)], None


def _lists_orders(table: Table, roles: Roles) -> bool:
    if "basket" not in roles or (roles.keys() & {"rating", "value"} and "amount" not in roles):
        return False
    # What is named as the basket may be a visit or a playlist.
    return bool(named([roles["basket"]], ORDER) or shopify_order_columns(table.columns))


def blank_idle_zeros(names: list[str], kind: Array, values: Array) -> None:
    """Logs write 0 for the value of an event that has none, such as a like."""
    if not (zero := values == 0).any():
        return
    counted = np.bincount(kind[np.abs(values) > 0], minlength=len(names)) > 0
    meanings = list(map(meaning_of, names))
    measured = np.array([name in _MEASURED or name not in DEFAULT_WEIGHTS for name in meanings])
    stays = (measured & counted) | np.isin(meanings, [RATING, UNTYPED])
    values[zero & ~stays[kind]] = np.nan

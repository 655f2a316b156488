"""What a store keeps of its experiments and reports, and who gets which variant."""

import math
import re
from bisect import bisect
from collections.abc import Mapping
from hashlib import blake2b
from itertools import accumulate
from numbers import Real
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from alsoliked.data.lazy import lazy
from alsoliked.errors import InputError
from alsoliked.ranking.shelves.shelf import Shelf

DAY = 86_400
MAX_VARIANTS = 10
SMALLEST_SHARE = 0.001
_NAME = re.compile(r"\w[\w .-]{0,49}")

Changes = dict[str, Any] | None
"""A variant: the settings in which it differs from its shelf, or None for no list."""


class ReportSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    credit_days: Annotated[
        float, Meta(gt=0, le=365, description="How long a list's id, and a click, earn credit.")
    ] = 7.0
    keep_days: Annotated[
        int, Meta(ge=3, le=3650, description="How long anything about a person or an item is kept.")
    ] = 90

    def __post_init__(self) -> None:
        if self.keep_days <= 2 * self.credit_days:
            raise ValueError("keep_days must be more than twice credit_days")

    def changed(self, **settings: float | None) -> "ReportSettings":
        given = {name: value for name, value in settings.items() if value is not None}
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | given, ReportSettings)
        except msgspec.ValidationError as error:
            raise InputError(f"{error}.".replace("`", "").replace("$.", "")) from None


class Experiment(msgspec.Struct, frozen=True, dict=True):
    variants: dict[str, Changes]
    shares: tuple[float, ...]
    goal: str
    seed: int
    """Random, so that each experiment splits people anew."""
    revision: int
    """The store's, when it began."""
    started: float
    stopped: float | None = None

    @lazy
    def names(self) -> list[str]:
        return list(self.variants)

    @lazy
    def _bounds(self) -> list[int]:
        return [math.ceil(share * 2**64) for share in accumulate(self.shares[:-1])]

    @lazy
    def _factor(self) -> int:
        return int.from_bytes(blake2b(self.seed.to_bytes(8), digest_size=8).digest()) | 1

    def drawn_for(self, person: int) -> int:
        """The number of a person's variant, unless they brought another from their guest.

        Their key is a salted hash already, so a random odd factor is enough to split anew.
        """
        return bisect(self._bounds, person * self._factor & 2**64 - 1)

    def applied_to(self, shelf: Shelf) -> list[Shelf | None]:
        return [None if one is None else shelf.changed(**one) for one in self.variants.values()]


def checked_variants(variants: object, shelf: Shelf) -> dict[str, Changes]:
    """In the form in which they are stored."""
    if not (isinstance(variants, Mapping) and 2 <= len(variants) <= MAX_VARIANTS):
        raise InputError(
            f"An experiment has 2 to {MAX_VARIANTS} variants, by name, as in "
            '{"control": {}, "varied": {"diversity": 0.3}, "nothing": None}.'
        )
    checked: dict[str, Changes] = dict.fromkeys(variants)
    for name, changes in variants.items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"A variant's name is up to 50 letters, digits and dashes, not {name!r:.60}."
            )
        if isinstance(changes, Mapping):
            given = {str(key).replace("-", "_"): value for key, value in changes.items()}
            if given.keys() & {"fields", "public_fields"}:
                raise InputError(
                    f'In the variant "{name}": set fields on the shelf, for all alike.'
                )
            try:
                variant = Shelf.of(msgspec.to_builtins(shelf) | given)
            except InputError as error:
                raise InputError(f'In the variant "{name}": {error}') from None
            whole = msgspec.json.decode(msgspec.json.encode(variant))
            checked[name] = {key: whole.get(key) for key in given}
        elif changes is not None:
            raise InputError(f'The variant "{name}" must be a table of settings, or None.')
    return checked


def checked_shares(shares: Mapping[str, float] | None, names: list[str]) -> tuple[float, ...]:
    """They may be in any unit, and come back adding up to 1."""
    shares = dict.fromkeys(names, 1.0) if shares is None else shares
    if not isinstance(shares, Mapping) or shares.keys() != set(names):
        raise InputError(f"Give a share for each variant, by name: {', '.join(names)}.")
    if all(isinstance(share, Real) and 0 < share < 1e100 for share in shares.values()):
        parts = tuple(float(shares[name] / sum(shares.values())) for name in names)
        if min(parts) >= SMALLEST_SHARE:
            return parts
    raise InputError(f"Each share must be a number, and at least {SMALLEST_SHARE:.1%} of all.")

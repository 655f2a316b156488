"""The settings of an evaluation. Nothing heavy is imported here, so that `--help` is quick."""

from typing import Annotated, Literal

from msgspec import Meta

from alsoliked.data.options import Options
from alsoliked.errors import InputError

SplitName = Literal["time", "latest", "random"]
DEFAULT_HOLDOUT = 0.2
DEFAULT_BUDGET = 60.0


class Plan(Options, frozen=True, kw_only=True):
    n: Annotated[int, Meta(ge=1, le=1_000_000)] = 10
    """The length of the lists that are judged."""
    split: SplitName | None = None
    holdout: Annotated[float, Meta(gt=0, lt=1)] | None = None
    folds: Annotated[int, Meta(ge=2, le=100)] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds and (self.holdout or self.split not in (None, "random")):
            raise InputError("Folds are equal parts drawn at random. Leave out split and holdout.")

    @property
    def share(self) -> float:
        return self.holdout or DEFAULT_HOLDOUT


class Allowance(Options, frozen=True, kw_only=True):
    budget: Annotated[float, Meta(gt=0, le=1e7)] = DEFAULT_BUDGET
    """Seconds."""

"""The settings of an evaluation. Nothing heavy is imported here, so that `--help` is quick."""

from typing import Annotated, Literal

from msgspec import Meta

from alsoliked.data.options import Options
from alsoliked.errors import InputError

TaskName = Literal["recommend", "next-item", "next-order", "bought-together"]
SplitName = Literal["time", "latest", "random"]
DEFAULT_HOLDOUT = 0.2
DEFAULT_BUDGET = 60.0


class Plan(Options, frozen=True, kw_only=True):
    task: TaskName = "recommend"
    n: Annotated[int, Meta(ge=1, le=1_000_000)] = 10
    """The length of the lists that are judged."""
    split: SplitName | None = None
    holdout: Annotated[float, Meta(gt=0, lt=1)] | None = None
    folds: Annotated[int, Meta(ge=2, le=100)] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    budget: Annotated[float, Meta(gt=0, le=1e7)] = DEFAULT_BUDGET
    """Seconds, for tuning."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds and (self.holdout or self.split not in (None, "random")):
            raise InputError("Folds are equal parts drawn at random. Leave out split and holdout.")
        if self.task in ("next-item", "next-order") and (self.split or self.holdout or self.folds):
            raise InputError(
                f"The task {self.task} holds out each person's last step. "
                "Leave out split, holdout and folds."
            )
        if self.task == "bought-together" and (self.folds or self.split == "latest"):
            raise InputError(
                "The task bought-together holds out whole baskets, by time or at random. "
                "Leave out folds and the latest split."
            )

    @property
    def share(self) -> float:
        return self.holdout or DEFAULT_HOLDOUT

"""What the settings of every model share. They import nothing heavy, so `--help` is quick."""

import sys
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from alsoliked.data.options import Options
from alsoliked.errors import InputError

Neighbors = Annotated[
    Annotated[int, Meta(ge=1)] | Literal["all"] | None,
    Meta(description='Neighbours kept for each item or person: a number, or "all".'),
]
Strength = Annotated[
    float,
    Meta(gt=0, le=1, description="The power of strong preferences: 1 keeps them as given."),
]


def neighbour_count(neighbors: Neighbors) -> int:
    return neighbors if isinstance(neighbors, int) else sys.maxsize


class Model(Options, frozen=True, kw_only=True, tag_field="name"):
    """A model's settings. For a model of your own, subclass it and write `table`."""

    fitted_by: ClassVar[str] = "alsoliked.models.custom:fit"
    """The function from an `Engine` to this model's `Scorer`, which is imported on first use."""

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    def table(self, preferences: Any) -> Any:
        """From a SciPy matrix of people x items, one of items x items: what each adds to each."""
        raise InputError(f"The model {self.name} needs a method table(self, preferences).")

"""The questions that can be judged: how each is asked, and what it stands beside."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from alsoliked.errors import InputError
from alsoliked.evaluation.baselines import Baseline, bestsellers, most_bought, most_often_next
from alsoliked.evaluation.inputs import Inputs
from alsoliked.evaluation.plan import TaskName
from alsoliked.kernels.weighing import AGAINST, BLOCKED, SEEN
from alsoliked.models.engine import Engine, comparison_of
from alsoliked.models.popularity.settings import Popular
from alsoliked.models.scorer import Scorer
from alsoliked.models.settings import Model
from alsoliked.ranking.snapshot import Snapshot


class Task(NamedTuple):
    title: str
    """What a verdict calls the lists that are judged."""
    hit: str
    """What is found, to follow "held"."""
    needs: str
    """What it takes to be judged."""
    scorer: Callable[[Engine], Scorer]
    baselines: Callable[[Snapshot], Iterator[Baseline]]
    fitted_part: Callable[[Model], Model] = lambda model: model
    """As much of a model as the question uses."""
    barred_flags: int = BLOCKED | SEEN
    has_fallback: bool = True
    units: str = "people"
    """Each of these gets a list."""

    @property
    def unsought_flags(self) -> int:
        return self.barred_flags | AGAINST


TASKS: dict[TaskName, Task] = {
    "recommend": Task(
        "The model",
        "something that they went on to like",
        "with a history and a new like to hold out",
        lambda engine: engine.scorer,
        bestsellers,
    ),
    "next-item": Task(
        '"Up next"',
        "what they chose next",
        "with two steps or more, the last a new like",
        lambda engine: engine.up_next,
        most_often_next,
    ),
    "next-order": Task(
        '"Buy again"',
        "something from their next order",
        "with three orders or more",
        lambda engine: engine.buy_again,
        most_bought,
        lambda _: Popular(),
        barred_flags=BLOCKED,
        has_fallback=False,
    ),
    # Baskets stand as people here, so items are similar by their baskets.
    "bought-together": Task(
        '"Bought together"',
        "another of the basket's items",
        "held out with two items or more, one of them known",
        lambda engine: engine.similar_items,
        bestsellers,
        comparison_of,
        has_fallback=False,
        units="baskets",
    ),
}


def inputs_for(task: TaskName, inputs: Inputs) -> Inputs:
    """The inputs as the task sees them, if they hold what it needs."""
    data = inputs.data
    if task == "bought-together":
        if data.baskets is None:
            raise InputError(
                "The task bought-together needs baskets, and the data has none. Name the order "
                "column with basket_column (--basket-column), or pass baskets (--baskets) for one "
                "basket a line."
            )
        return Inputs(data.baskets, inputs.settings)
    if task != "recommend" and not data.preferences.summary.keeps_order:
        raise InputError(
            f"The task {task} needs the order of events, which a model saved by 0.1.0 does not "
            "keep. Fit it again, or use the data file."
        )
    steps = None if task == "recommend" else data.preferences.timelines.steps
    if task != "recommend" and (steps is None or not steps.any()):
        raise InputError(
            f"The task {task} needs events in order, and nobody here did one thing after another. "
            "Name a column with time_column (--time-column) or position_column "
            "(--position-column)."
        )
    return inputs

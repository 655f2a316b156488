"""What the default model has learnt of time, in words."""

from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.engine import timing_for
from alsoliked.models.ease.settings import EASE
from alsoliked.models.engine import follows_time
from alsoliked.models.sequence.for_you import FIXED, RISING_ITEMS, STEP_HALF_LIFE
from alsoliked.models.sequence.trending import trending
from alsoliked.models.settings import Model


def learnt_of_time(model: Model, data: Dataset) -> list[str]:
    """Nothing for a model that takes no notice of time, or for data that has no order."""
    preferences = data.preferences
    if not (isinstance(model, EASE) and follows_time(model, data.rules)):
        return []
    if not (preferences.has_order or preferences.has_times):
        return []
    weights = data.kept.get("for_you.weights")
    weights = timing_for(model, data).weights if weights is None else weights
    if not weights[1:].any():
        return ["The times foretold nothing of the latest likes, so taste alone counts."]
    lines = [
        f"A person's latest steps count {weights[1] / weights[0]:.2g} times as much as their whole "
        f"history, and fade by half in {STEP_HALF_LIFE} steps."
    ]
    if not preferences.has_times:
        return ["There are no times to learn from, so fixed settings apply.", *lines]
    is_learnt = (weights[2:6] != FIXED[2:6]).any()
    trending(data)
    return [
        "Learnt from the latest tenth of the likes."
        if is_learnt
        else "There is too little to learn from, so fixed settings apply.",
        *lines,
        f"Taste counts {2 ** weights[6:10].sum():.2f} times as much for an item that twice as many "
        "people have liked lately.",
        *[f"The {RISING_ITEMS} items most liked lately also score on their own."] * bool(is_learnt),
        f"In trending, a like fades by half in {_duration(data.kept['trending.days'].item())}.",
    ]


def _duration(days: float) -> str:
    for unit, count in (("days", days), ("hours", days * 24), ("minutes", days * 1440)):
        if count >= 1.5:
            return f"about {count:,.0f} {unit}"
    return "about a minute or less"

"""Dividing data into a part to learn from and a part to be judged on."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from alsoliked.data.events import RATING, Events
from alsoliked.data.options import changed
from alsoliked.data.preferences import Preferences, Summary
from alsoliked.errors import InputError
from alsoliked.evaluation.heldout import HeldOut, Pairs
from alsoliked.evaluation.inputs import Inputs
from alsoliked.evaluation.metrics import FEWEST_PEOPLE
from alsoliked.evaluation.plan import Plan, SplitName
from alsoliked.evaluation.records import Records, by_person, latest_of
from alsoliked.evaluation.tasks import TASKS
from alsoliked.files.escapes import quoted
from alsoliked.files.reading import read_events
from alsoliked.kernels.arrays import Mask
from alsoliked.models.dataset import Dataset

# One cut in time is the fairest test, but not if it leaves fewer people than this to judge.
PEOPLE_FOR_ONE_CUT = 50
FEWEST_ORDERS = 3


class Split(NamedTuple):
    name: str
    description: str
    parts: Iterable[HeldOut]
    """Folds are made one at a time, as they are used."""


def split_of(data: Dataset, plan: Plan, for_one_cut: int = PEOPLE_FOR_ONE_CUT) -> Split:
    """The split that `plan` names, or else the fairest that leaves enough people to judge."""
    records, task = Records(data), TASKS[plan.task]

    def part_of(held: Mask, answers: Mask | None = None) -> HeldOut:
        train, test = records.without(held), records.only(held if answers is None else answers)
        if plan.task == "bought-together":
            return HeldOut.of_baskets(task, train, test, plan.seed)
        return HeldOut.of(task, train, test)

    if plan.folds:
        about = f"Held out each of {plan.folds} random parts of each person's items in turn."
        return Split(
            "folds", about, map(_checked, map(part_of, records.folds(plan.folds, plan.seed)))
        )
    names = _names(records, data, plan)
    if plan.task == "next-item":
        part = _checked(part_of(*records.last_step(False, 2)))
        return Split("last", "Held out each person's last step.", [part])
    if plan.task == "next-order":
        part = _with_repeats(_checked(part_of(*records.last_step(True, FEWEST_ORDERS))))
        about = f"Held out the last order of each person who has {FEWEST_ORDERS} or more."
        return Split("last", about, [part])
    hold_out, one_in = (_baskets, 20) if plan.task == "bought-together" else (_events, 4)
    enough, excuse = int(np.clip(len(data.users) // one_in, FEWEST_PEOPLE, for_one_cut)), ""
    for name in names:
        held, description = hold_out(records, name, plan)
        if len((part := part_of(held)).people) >= enough:
            break
        if name == "time" and not plan.split:
            excuse = f" One cut in time left too few {task.units} to judge."
    return Split(name, description + excuse, [_checked(part)])


def _names(records: Records, data: Dataset, plan: Plan) -> list[SplitName]:
    """The splits to try, the fairest first."""
    has_times, of_baskets = records.time is not None, plan.task == "bought-together"
    has_order = has_times or records.has_positions
    can = {"time": has_times, "latest": has_order or data.events is not None, "random": True}
    if plan.split and not can[plan.split]:
        raise InputError(
            "Most events have no time, so they cannot be split by it. Name the column with "
            "time_column (--time-column), or use the random split."
        )
    if data.events is None and data.rules.half_life is not None and has_times and not of_baskets:
        raise InputError(
            "A fitted model's preferences have faded from its newest event, which a split would "
            "hold out. Use the data file, or a test file (--test)."
        )
    is_fair: dict[SplitName, bool] = {"time": has_times, "latest": has_order and not of_baskets}
    return [plan.split] if plan.split else [*filter(is_fair.get, is_fair), "random"]


def _events(records: Records, name: SplitName, plan: Plan) -> tuple[Mask, str]:
    """Which records are held out, and that in words."""
    share = f"{100 * plan.share:g}%"
    if name == "random":
        about = f"Held out a random {share} of each person's items (seed {plan.seed})."
        return records.at_random(plan.share, plan.seed), about
    if name == "time" and records.time is not None:
        held, cut = latest_of(records.time, plan.share)
        return held, f"Held out the latest {held.mean():.0%} of events, from {moment(cut)} on."
    about = f"Held out the latest {share} of each person's events."
    if records.time is None and not records.has_positions:
        about = f"Held out the last {share} of each person's rows, there being no times."
    return records.latest_of_each(plan.share), about


def _baskets(records: Records, name: SplitName, plan: Plan) -> tuple[Mask, str]:
    """The same where baskets stand as people. Each is held out whole."""
    count, asked = records.user.max(initial=0) + 1, "and asked about one item of each."
    if name == "time" and records.time is not None:
        times = np.full(count, np.nan)
        np.fmax.at(times, records.user, records.time)
        held, cut = latest_of(times, plan.share)
        return held[records.user], f"Held out the baskets from {moment(cut)} on, {asked}"
    present = np.unique(records.user)
    drawn = np.random.default_rng(plan.seed).permutation(present)[: int(len(present) * plan.share)]
    about = f"Held out a random {100 * plan.share:g}% of baskets (seed {plan.seed}), {asked}"
    return np.isin(records.user, drawn), about


def split_against(inputs: Inputs, test: Any, plan: Plan) -> Split:
    """All of the source to learn from, and separate data to be judged on."""
    data, reading, own = inputs.data, inputs.settings.reading, inputs.data.preferences.summary
    if hasattr(test, "tocsr") and own.highest_rating is None and reading.rating_column is None:
        # A matrix names no column, and a few small counts would pass for ratings.
        reading = changed(reading, amount_column="values")
    task, of_baskets = TASKS[plan.task], plan.task == "bought-together"
    if reading.baskets and not of_baskets:
        raise InputError(
            "Baskets name nobody, so those of a test file cannot be matched with the source's. "
            "Give both files as the source, and leave out --test."
        )
    test = read_events(test, reading).events
    if of_baskets and test.basket is None:
        raise InputError("The test data has no baskets. Name its order column as the source's.")
    test = test.by_basket() if of_baskets else by_person(test)
    if own.all_ratings and RATING not in test.types and test.value is not None:
        raise InputError(
            "The source holds ratings, but the test data's numbers were read as amounts, so even "
            "the lowest would count as a like. Name their column with --rating-column."
        )
    # Whether 5 is a like depends on the scale, so both parts must be read on the same one.
    top = Summary.of(test, data.rules).top_rating
    if own.highest_rating is not None and top > own.top_rating:
        raise InputError(
            f"The test ratings go up to {top:g}, but the others only to {own.top_rating:g}. "
            "If both are on one scale, set scale (--scale)."
        )
    rules = changed(data.rules, scale=max(top, own.top_rating))
    answers = Preferences.from_events(test, rules, quiet=True)
    if of_baskets:
        part = _checked(HeldOut.of_baskets(task, data, answers, plan.seed), 1)
    elif not len((part := HeldOut.of(task, data, answers)).people):
        raise InputError(_why_nobody(part, test))
    return Split("test", "Judged on separate test data.", [part])


def _why_nobody(part: HeldOut, test: Events) -> str:
    ours, theirs = part.train.users, test.users
    if len(ours) and len(theirs) and (ours.find_all(theirs.texts) < 0).all():
        return (
            f"The test data shares no users with the source: it has {quoted(theirs.texts[0])} "
            f"where the source has {quoted(ours.texts[0])}. Check that both use the same ids."
        )
    if part.repeats:
        return (
            "Every like in the test data is already in the source, and a person is never shown "
            "what they have seen. Take the test rows out of the source."
        )
    return "The test data holds no likes by people in the source, so there is nothing to find."


def _checked(part: HeldOut, fewest: int = FEWEST_PEOPLE) -> HeldOut:
    if len(part.people) < fewest:
        raise InputError(
            f"Too little data to split: it takes {fewest} {part.task.units} {part.task.needs}, and "
            f"there are {len(part.people)}. Gather more events, or evaluate against a test file "
            "(--test)."
        )
    return part


def _with_repeats(part: HeldOut) -> HeldOut:
    if not np.isin(part.like_keys, Pairs.of(part.train.preferences, part.train).keys).any():
        raise InputError(
            "Nobody's last order holds an item that they had before, so there is no buying again "
            "to judge. Use the task next-item."
        )
    return part


def moment(seconds: float, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    try:
        return f"{datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds):{form}}"
    except OverflowError:
        return f"time {seconds:g}"

"""Learning a few weights from what people went on to like."""

from typing import NamedTuple

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.kernels.arrays import CSR, Array, Mask, starts_of
from alsoliked.kernels.dense import one_blas_thread

FEWEST_PEOPLE = 30
# A slice of time that holds more of the likes than this is an import, not the future.
MOST_IN_A_SLICE = 0.3
# A sum of 0 counts as half of this, so that the logarithm of any sum has a slope.
SOFTNESS = 0.003
# Learning ends when a step promises less than this much log-likelihood.
MOST_STEPS, LEAST_GAIN = 12, 0.3


class Prior(NamedTuple):
    """Normal, on the logarithms of the weights, the powers, and the logarithm of the sharpness."""

    means: tuple[float, ...]
    precisions: tuple[float, ...]


class Trial(NamedTuple):
    """Candidates, side by side, of the people who have an answer among theirs."""

    sizes: Array
    hits: Array
    """These two are for each person."""
    is_hit: Array
    terms: Array
    features: Array

    @classmethod
    def of(cls, candidates: CSR, answers: CSR, terms: list[Array], features: Array) -> "Trial":
        """`terms` have a number for each candidate, and `features` a row for each item."""
        is_hit = are_in(candidates, answers)
        hits = np.diff(starts_of(is_hit)[candidates.starts])
        kept = candidates.per_entry(hits > 0)
        return cls(
            candidates.sizes[hits > 0],
            hits[hits > 0],
            is_hit[kept],
            np.stack([term[kept] for term in terms], dtype=np.float32),
            features.T.astype(np.float32).take(candidates.columns[kept], axis=1),
        )


def people_with(histories: Histories, most_entries: int) -> Histories:
    """A sample that has about so many entries."""
    if len(histories.items) <= most_entries:
        return histories
    most = histories.height * most_entries // len(histories.items)
    return histories.take(sample(np.arange(histories.height), max(1, most)))


def sample(numbers: Array, most: int) -> Array:
    """In order, and always the same ones."""
    return np.sort(numbers[np.argsort(lots(numbers))[:most]]) if len(numbers) > most else numbers


def lots(numbers: Array) -> Array:
    """Spread evenly below 2 ** 32."""
    return numbers.astype(np.uint32) * np.uint32(2654435761)


def union(first: CSR, second: CSR) -> CSR:
    keys = np.sort(np.concatenate([_keys(first), _keys(second)]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    starts = starts_of(np.bincount(keys >> 32, minlength=first.height))
    return CSR(starts, keys.astype(np.int32), np.ones(len(keys), np.float32))


def are_in(rows: CSR, others: CSR) -> Mask:
    """For each entry, whether the same row of `others` has its column."""
    keys, theirs = _keys(rows), np.r_[np.sort(_keys(others)), -1]
    return np.asarray(theirs[theirs[:-1].searchsorted(keys)] == keys)


def _keys(rows: CSR) -> Array:
    return np.asarray(rows.per_entry(np.arange(rows.height) << 32) + rows.columns)


def learn(trials: list[Trial], prior: Prior) -> Array | None:
    """The weights and then the powers in score = exp(features . powers) x terms . weights.

    A candidate's chance goes as a power of its score. None if the trials have too few people.
    """
    if sum(len(trial.sizes) for trial in trials) < FEWEST_PEOPLE:
        return None
    sizes, hits, is_hit, sums, logs = (
        np.concatenate(parts, -1) for parts in zip(*trials, strict=True)
    )
    # Someone with many answers counts for more, but not in proportion.
    masses, count = np.sqrt(hits, dtype=np.float32), len(sums)
    wanted, firsts = is_hit / masses.repeat(sizes), starts_of(sizes)[:-1]
    means, precisions = map(np.array, prior)
    point, move, lowest = means.copy(), np.zeros(len(means)), np.inf
    slopes = np.empty((len(means), len(wanted)), np.float32)
    # Fisher scoring, which halves a step that went too far.
    with one_blas_thread():
        for _ in range(MOST_STEPS):
            tried = (point + move).astype(np.float32)
            weights, sharpness, away = np.exp(tried[:count]), np.exp(tried[-1]), tried - means
            total = weights @ sums
            root = np.sqrt(total * total + SOFTNESS**2)
            logits = sharpness * (np.log((total + root) / 2 + 1e-7) + tried[count:-1] @ logs)
            logits -= np.maximum.reduceat(logits, firsts).repeat(sizes)
            wholes = np.add.reduceat(chances := np.exp(logits), firsts)
            loss = masses @ np.log(wholes) - wanted @ logits + precisions @ away**2 / 2
            if not loss < lowest:
                move /= 2
                continue
            point, lowest, chances = point + move, loss, chances * (masses / wholes).repeat(sizes)
            np.multiply(sums, sharpness / root, out=slopes[:count])
            slopes[:count] *= weights[:, None]
            np.multiply(logs, sharpness, out=slopes[count:-1])
            slopes[-1] = logits
            weighted = slopes * chances
            each = np.add.reduceat(weighted, firsts, axis=1)
            curvature = weighted @ slopes.T - (each / masses) @ each.T + np.diag(precisions)
            slope = slopes @ (chances - wanted) + precisions * away
            move = -np.linalg.solve(curvature, slope)
            if -slope @ move < 2 * LEAST_GAIN:
                break
            move /= max(1, np.abs(move).max() / 1.5)
    return np.asarray(np.r_[np.exp(point[:count]), point[count:-1]])

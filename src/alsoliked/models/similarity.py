"""A matrix and a measure: who is near whom, as a table or row by row."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba.core.errors import NumbaError

from alsoliked.data.lazy import lazy
from alsoliked.errors import InputError
from alsoliked.kernels import formulas
from alsoliked.kernels.arrays import CSR, Array, Mask, most_reached
from alsoliked.kernels.given_pairs import Side, similarities
from alsoliked.kernels.neighbours import Comparison, Scoring, Targets, Workspace, workspaces_for
from alsoliked.kernels.pairs import COUNTED, WITH_ALL, layout_for
from alsoliked.kernels.sparse import only_value, row_sums, stacked, taken, transposed, where
from alsoliked.kernels.threads import in_blocks
from alsoliked.kernels.workspaces import WorkspacePool
from alsoliked.models.measures import Measure, Whole

# Rough costs, in entries read.
STEPS_PER_PAIR, STEPS_TO_TURN, LEAST_TO_TURN = 10, 10, 30_000


class Among(NamedTuple):
    """Some of the vectors, ready to be compared with."""

    numbers: Array
    places: Array
    """Each vector's place in `numbers`, or -1; one more -1 at the end stands for a guest."""
    targets: Targets
    only_value: float | None
    workspaces: list[WorkspacePool[Workspace]]


class Similarity:
    """Compares any vector with the rows of `vectors`, which have `width` columns.

    Give `turned` if the transpose is at hand, and `whole` if `vectors` is part of a larger matrix.
    """

    def __init__(
        self,
        vectors: CSR,
        width: int,
        measure: Measure,
        shrink: float,
        threads: int | None,
        *,
        turned: CSR | None = None,
        whole: Whole | None = None,
    ) -> None:
        self.vectors, self.width, self.measure, self.shrink = vectors, width, measure, shrink
        self.threads = threads
        self._latest_scoring: tuple[object, Scoring] | None = None
        self.turned = transposed(vectors, width) if turned is None else turned
        self.whole = whole or whole_of(self.turned, vectors.height, measure)

    def table(self, neighbours: int, allowed: Mask | None = None) -> CSR:
        """Each vector's nearest others, best first: those with a positive similarity."""
        selves = np.arange(self.vectors.height)
        return self.nearest(self.vectors, selves, neighbours, allowed)

    def nearest(
        self, vectors: CSR, selves: Array, neighbours: int, allowed: Mask | None = None
    ) -> CSR:
        """The same for any vectors. `selves` holds each one's own number here, or -1."""
        among = self.among(allowed)
        length = max(1, min(neighbours, len(among.numbers)))
        comparison = self._comparison(vectors, selves, among)

        def work(start: int, stop: int) -> CSR:
            return comparison.part(start, stop).nearest(length)

        if vectors.height == 1:
            found = comparison.nearest(length)
        else:
            count, label = vectors.height, "Finding neighbours"
            steps = self.steps(count, among) + count * 30 * length
            found = stacked(in_blocks(work, count, steps, self.threads, label))
        return found if allowed is None else found._replace(columns=among.numbers[found.columns])

    def dense(self, vectors: CSR, selves: Array, among: Among | None = None) -> Array:
        """Every similarity, negative ones too: a row a vector, a column for each of `among`."""
        return self._comparison(vectors, selves, among).dense()

    def sparse(self, vectors: CSR, selves: Array, among: Among | None = None) -> CSR:
        """The same without the zeros, and in no order."""
        return self._comparison(vectors, selves, among).sparse()

    def between(self, numbers: Array, others: Array) -> Array:
        """`dense` for some of its own vectors, with a column for each of some distinct others."""
        starts, count = self.vectors.starts, len(others)
        ours, theirs = (int((starts[each + 1] - starts[each]).sum()) for each in (numbers, others))
        # Pair by pair the others are read again for each row, but need not be laid out first.
        laying_out = STEPS_TO_TURN * (ours + theirs + self.width + LEAST_TO_TURN) + len(starts)
        if len(numbers) * (theirs + STEPS_PER_PAIR * count) < laying_out:
            columns = others.astype(np.int32)[None].repeat(len(numbers), 0).reshape(-1)
            pairs = CSR(np.arange(len(numbers) + 1) * count, columns, self.vectors.values[:0])
            return self.of_pairs(numbers, pairs).reshape(len(numbers), count)
        chosen = np.zeros(self.vectors.height, bool)
        chosen[others] = True
        among = self.among(chosen)
        return self.dense(taken(self.vectors, numbers), numbers, among)[:, among.places[others]]

    def of_pairs(self, numbers: Array, pairs: CSR) -> Array:
        """For each entry, the similarity of its row's own vector, by `numbers`, to its column's."""
        sources, targets, scoring, workspaces = self._for_pairs
        numbers, marks = numbers.astype(np.int32, copy=False), workspaces.take()
        scores = similarities(sources, targets, numbers, pairs, scoring, marks)
        workspaces.append(marks)
        scores[pairs.columns == pairs.per_entry(numbers)] = 0
        return scores

    @lazy
    def _for_pairs(self) -> tuple[Side, Side, Scoring, WorkspacePool[Array]]:
        both = [
            self.measure.reweighed(self.vectors, self.whole, target) for target in (False, True)
        ]
        sources, targets = (Side(each, np.sqrt(row_sums(each, power=2))) for each in both)
        scoring = self._scoring(both[0], only_value(both[1]), WITH_ALL)
        return sources, targets, scoring, WorkspacePool(partial(np.zeros, self.width, np.int32))

    def positive_rows(self, numbers: Array, among: Among) -> CSR:
        """The positive similarities of some of its own vectors, by number and in no order."""
        rows = self.sparse(taken(self.vectors, numbers), numbers, among)
        return where(rows._replace(columns=among.numbers[rows.columns]), rows.values > 0)

    @lazy
    def reach(self) -> Array:
        """For each vector, the most others that it can share a column with."""
        return most_reached(self.vectors, self.turned.starts, self.vectors.height)

    def among(self, allowed: Mask | None) -> Among:
        if allowed is None:
            return self._everyone
        numbers = np.flatnonzero(allowed).astype(np.int32)
        return self._prepare(numbers, taken(self.vectors, numbers))

    def steps(self, count: int, among: Among | None = None) -> float:
        """About how many inner steps it takes to compare `count` vectors."""
        if count <= 1:
            return 0
        held = np.diff((among or self._everyone).targets.starts).astype(float)
        mean = float((held * self.whole.column_sizes).sum()) / max(1, self.vectors.height)
        return count * (mean + min(4 * mean, 2 * self.vectors.height) + 1000)

    @lazy
    def _everyone(self) -> Among:
        numbers = np.arange(self.vectors.height, dtype=np.int32)
        return self._prepare(numbers, self.vectors, None if self.measure.reweigh else self.turned)

    def _comparison(self, vectors: CSR, selves: Array, among: Among | None) -> Comparison:
        vectors = self.measure.reweighed(vectors, self.whole, target=False)
        among = among or self._everyone
        scoring = self._scoring(vectors, among.only_value, self._layout)
        return Comparison(vectors, among.places[selves], among.targets, scoring, among.workspaces)

    def _prepare(self, numbers: Array, vectors: CSR, turned: CSR | None = None) -> Among:
        vectors = self.measure.reweighed(vectors, self.whole, target=True)
        turned = transposed(vectors, self.width) if turned is None else turned
        places = np.full(self.vectors.height + 1, -1, np.int32)
        places[numbers] = np.arange(len(numbers))
        value = only_value(vectors)
        layout = self._layout if value is None else COUNTED
        squares = row_sums(vectors, power=2) if value is None else vectors.sizes * value**2
        targets = Targets.of(turned, vectors.sizes, np.sqrt(squares), layout, self.threads)
        return Among(numbers, places, targets, value, workspaces_for(targets))

    def _scoring(self, vectors: CSR, their_value: float | None, layout: int) -> Scoring:
        """`layout` holds unless each side has only one value."""
        value = None if their_value is None else only_value(vectors)
        key = (layout, 0.0, 0.0) if value is None else (COUNTED, value, their_value)
        # One is kept, since single answers mostly ask for the same again.
        if (latest := self._latest_scoring) is None or latest[0] != key:
            latest = self._latest_scoring = key, self._new_scoring(*key)
        return latest[1]

    def _new_scoring(self, layout: int, value: float, their_value: float | None) -> Scoring:
        measure, arguments = self.measure, self._arguments
        constants = np.zeros(formulas.PARAMETERS + formulas.MOST_PARAMETERS)
        constants[formulas.TOTAL], constants[formulas.SPAN] = self.width, self.whole.span
        constants[formulas.SHRINK] = self.shrink
        own = [measure.parameters[name] for name in arguments if name in measure.parameters]
        constants[formulas.PARAMETERS :][: len(own)] = own
        constants[formulas.VALUE_A], constants[formulas.VALUE_B] = value, their_value
        try:
            scorer = formulas.scorer_for(measure.formula, layout, measure.built_in)
        except NumbaError as error:
            raise InputError(
                f"The measure {measure.name} could not be compiled. It may use arithmetic, `if` "
                f"and the `math` module, and must return a number.\n{error}"
            ) from error
        return Scoring(
            scorer.address, layout, constants, "size_b" in arguments, "norm_b" in arguments
        )

    @lazy
    def _layout(self) -> int:
        return layout_for(self._arguments)

    @lazy
    def _arguments(self) -> list[str]:
        return self.measure.arguments


def whole_of(turned: CSR, height: int, measure: Measure) -> Whole:
    values = turned.values
    has_span = len(values) > 0 and "span" in measure.arguments
    span = float(values.max()) - float(values.min()) if has_span else 0.0
    sums = row_sums(turned.with_values(np.abs(values))) if measure.reweigh else np.empty(0)
    return Whole(height, span, turned.sizes, sums)

"""Two blocks of items whose people come a few at a time, against the whole on one machine."""

import numpy as np
import pytest

from alsoliked import ItemKNN
from alsoliked.kernels.arrays import CSR, starts_of
from alsoliked.kernels.sparse import row_sums, transposed
from alsoliked.models.measures import MEASURES, Totals
from alsoliked.models.similarity import Similarity

PEOPLE, ITEMS, EDGES = 60, 14, np.array([0, 5, 14])


def streamed(by_person, model, span, allowed):
    from alsoliked.spark.comparisons import Matrix
    from alsoliked.spark.tiles import Tile, split

    totals = Totals.of(transposed(by_person, ITEMS))
    matrix = Matrix(model, EDGES, PEOPLE, span, totals.absolute.sum(), streamed=totals)
    tiles = []
    for block, first in enumerate(range(0, PEOPLE, 10)):
        rows = by_person.part(first, first + 10)
        tile = Tile(np.arange(first, first + 10), rows, first, rows.sizes, row_sums(rows))
        tiles += [(2 * block + side, part) for side, part in split(tile, EDGES)]
    scores = np.zeros((ITEMS, ITEMS), np.float32)
    for sides in ([0], [1], [0, 1]):
        sent = [(key, tile) for key, tile in tiles if key % 2 in sides]
        for own, other, sums in matrix.compared(sides, sent, allowed):
            rows = other.every(sums, signed=True)
            scores[rows.per_entry(own.numbers), rows.columns] = rows.values
    return scores


@pytest.mark.parametrize("values", [[0.3], [0.3, 1, 2.7, 5]])
@pytest.mark.parametrize("measure", MEASURES)
def test_sums_that_run_over_blocks_of_people_give_every_similarity_exactly(measure, values):
    random, model = np.random.default_rng(0), ItemKNN(measure=measure, shrink=2)
    has = random.random((PEOPLE, ITEMS)) < 0.4
    # The first people have nothing of one block, and the last nothing of the other.
    has[:10, :5] = has[-10:, 5:] = False
    given = random.choice(values, has.sum()).astype(np.float32)
    by_person = CSR(starts_of(has.sum(axis=1)), has.nonzero()[1].astype(np.int32), given)
    by_item, allowed = transposed(by_person, ITEMS), np.arange(ITEMS) != 7
    whole = Similarity(by_item, PEOPLE, model.resolved_measure(), 2, 1)
    expected = whole.dense(by_item, np.arange(ITEMS)) * allowed
    assert expected.any() or len(values) == 1
    span = float(given.max()) - float(given.min())
    np.testing.assert_array_equal(streamed(by_person, model, span, allowed), expected)

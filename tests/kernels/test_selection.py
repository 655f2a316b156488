import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from alsoliked.kernels.lists import Lists
from alsoliked.kernels.ranking import best_of_each


@settings(max_examples=300)
@given(
    seed=st.integers(0, 10**6),
    width=st.sampled_from([1, 2, 7, 31, 64, 100, 190, 1023, 1024, 1025, 3000, 9001]),
    wanted=st.sampled_from([1, 2, 10, 128, 129, 700, 800, 900, 2500, 10_000]),
    distinct=st.sampled_from([1, 3, 50, 10**6]),
    positive=st.sampled_from([0, 0.002, 0.5, 1]),
    ordered=st.booleans(),
)
def test_the_best_are_those_a_stable_sort_puts_first(
    seed, width, wanted, distinct, positive, ordered
):
    random = np.random.default_rng(seed)
    scores = random.integers(1, distinct + 1, width).astype(np.float32) / 7
    scores[random.random(width) >= positive] *= random.choice([0, -1])
    if ordered:
        scores.sort()
    lists = Lists.empty(1, wanted)
    best_of_each(scores[None], *lists)
    expected = [at for at in np.argsort(-scores, kind="stable") if scores[at] > 0][:wanted]
    assert lists.packed().columns.tolist() == expected
    assert lists.packed().values.tolist() == scores[expected].tolist()

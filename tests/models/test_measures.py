"""Every measure, held to a plain version on both axes."""

import math
from collections import defaultdict

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import alsoliked
from alsoliked.kernels import threads as blocks
from alsoliked.models.measures import MEASURES
from tests.helpers import random_ratings


def plain_baselines(rows):
    mean = np.mean([row["rating"] for row in rows])
    bias = defaultdict(float)
    for side, other, ridge in [("item", "user", 10), ("user", "item", 15)] * 10:
        left = defaultdict(list)
        for row in rows:
            left[row[side]].append(row["rating"] - mean - bias[row[other]])
        bias.update({name: sum(values) / (ridge + len(values)) for name, values in left.items()})
    return lambda one, other: mean + bias[one] + bias[other]


def entropy(*counts):
    return -sum(count * math.log(count / sum(counts)) for count in counts if count)


class Plain:
    """The measures, straight from their definitions."""

    def __init__(self, rows, side, other):
        self.vectors, self.columns = defaultdict(dict), defaultdict(dict)
        for row in rows:
            self.vectors[row[side]][row[other]] = self.columns[row[other]][row[side]] = row[
                "rating"
            ]
        self.ratings = [row["rating"] for row in rows]
        self.baseline = plain_baselines(rows)

    def __call__(self, measure, first, second):
        a, b = self.vectors[first], self.vectors[second]
        shared = [key for key in a if key in b]
        if not shared:
            return 0, 0
        n, total = len(shared), len(self.columns)
        x, y = (np.array([vector[key] for key in shared]) for vector in (a, b))
        whole_a, whole_b = np.array(list(a.values())), np.array(list(b.values()))
        d, norm = x - y, np.linalg.norm

        def loglikelihood():
            cells = n, len(a) - n, len(b) - n, total - len(a) - len(b) + n
            margins = entropy(len(a), total - len(a)) + entropy(len(b), total - len(b))
            return 1 - 1 / (1 + 2 * (margins - entropy(*cells)))

        def centered():
            norms = norm(whole_a - whole_a.mean()) * norm(whole_b - whole_b.mean())
            return (x - whole_a.mean()) @ (y - whole_b.mean()) / norms if norms else 0

        def pearson_baseline():
            p = x - [self.baseline(first, key) for key in shared]
            q = y - [self.baseline(second, key) for key in shared]
            return p @ q / (norm(p) * norm(q)) * (n - 1) / (n + 99)

        def bm25(values, whole):
            length = 0.25 + 0.75 * whole.sum() / (sum(self.ratings) / len(self.vectors))
            rarity = np.log([len(self.vectors) / (1 + len(self.columns[key])) for key in shared])
            return values * 2.2 / (1.2 * length + values) * rarity

        def rp3beta():
            sums = [sum(self.columns[key].values()) for key in shared]
            return (x / whole_a.sum()) @ (y / sums) / len(b) ** 0.4

        return n, {
            "euclidean": lambda: 1 / (1 + d @ d),
            "manhattan": lambda: 1 / (1 + abs(d).sum()),
            "linear": lambda: 1 - abs(d).mean() / (np.ptp(self.ratings) or 1),
            "msd": lambda: 1 / (1 + d @ d / n),
            "agreement": lambda: (1 - math.tanh(norm(d) / n**0.5)) * n / min(len(a), len(b)),
            "pearson": lambda: np.corrcoef(x, y)[0, 1] if np.ptp(x) and np.ptp(y) else 0,
            "cosine": lambda: x @ y / (norm(whole_a) * norm(whole_b)),
            "centered-cosine": centered,
            "tanimoto": lambda: x @ y / (whole_a @ whole_a + whole_b @ whole_b - x @ y),
            "jaccard": lambda: n / len(a.keys() | b.keys()),
            "dice": lambda: 2 * n / (len(a) + len(b)),
            "loglikelihood": loglikelihood,
            "pearson-baseline": pearson_baseline,
            "bm25": lambda: bm25(x, whole_a) @ bm25(y, whole_b),
            "rp3beta": rp3beta,
            "votes": lambda: np.sign(x - 3.4) @ np.sign(y - 3.4) / len(a),
        }[measure]()


@pytest.mark.parametrize("measure", MEASURES)
@settings(max_examples=10)
@given(
    seed=st.integers(0, 10**6),
    side=st.sampled_from(["item", "user"]),
    shape=st.sampled_from([(14, 12, 0.5), (70, 70, 0.005)]),
    shrink=st.sampled_from([0, 3]),
    threads=st.integers(1, 4),
    all_alike=st.sampled_from([False, False, True]),
)
def test_each_measure_equals_its_definition(measure, seed, side, shape, shrink, threads, all_alike):
    rows = random_ratings(seed, *shape)
    if all_alike and measure != "pearson-baseline":
        rows = [{**row, "rating": 4} for row in rows]
    plain = Plain(rows, side, "user" if side == "item" else "item")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "STEPS_PER_BLOCK", 10_000)
        model = {"name": f"{side}-knn", "measure": measure, "shrink": shrink, "neighbors": "all"}
        fitted = alsoliked.fit(rows, model, threads=threads)
        frame = (fitted.similar_items_all if side == "item" else fitted.similar_users_all)(1000)
    found = {(first, second): score for first, second, _, score in frame.rows()}
    for first in plain.vectors:
        for second in plain.vectors:
            n, value = plain(measure, first, second) if first != second else (0, 0)
            expected = max(0, value) * n / (n + shrink) if n else 0
            assert found.get((first, second), 0) == pytest.approx(expected, abs=2e-5, rel=1e-4)
            assert n or (first, second) not in found


def test_more_targets_than_sixteen_bits_hold():
    count = 70_000
    users = np.repeat(np.arange(count), 2)
    matrix = scipy.sparse.csr_matrix(
        (np.ones(2 * count), (users, (users + [0, 1] * count) % count))
    )
    similar = alsoliked.fit(matrix, measure="jaccard", shrink=0).similar_items(69_000)
    assert [(result.id, round(result.score, 4)) for result in similar] == [
        (68_999, 0.3333),
        (69_001, 0.3333),
    ]


def test_a_measure_of_ones_own_is_a_plain_function(examples):
    def with_tan(overlap, squared_difference, size_a, size_b):
        return (
            (1 - math.tan(math.sqrt(squared_difference / overlap))) * overlap / min(size_a, size_b)
        )

    model = alsoliked.UserKNN(measure=with_tan, shrink=0)
    similar = alsoliked.fit(examples / "movies.txt", model).similar_users("Luigi", only=["Koopa"])
    assert similar[0].score == pytest.approx(0.096993, abs=1e-5)


def test_an_argument_with_a_default_is_a_parameter(examples):
    def tversky(overlap, size_a, size_b, alpha=0.5):
        return overlap / (alpha * size_a + (1 - alpha) * size_b)

    shop = alsoliked.fit(examples / "shop.csv", measure=tversky, parameters={"alpha": 1}, shrink=0)
    assert [result.score for result in shop.similar_items("Dune")] == [1, 1]


def test_each_fit_sees_a_measures_outer_values_as_they_are_then(examples):
    def scaled(overlap):
        return overlap * factor

    scores = []
    for factor in (1, 3):  # noqa: B007
        shop = alsoliked.fit(examples / "shop.csv", measure=scaled, shrink=0)
        scores.append(shop.similar_items("Dune")[0].score)
    assert scores == [1, 3]


def test_a_score_that_is_not_finite_counts_as_none(examples):
    shop = alsoliked.fit(examples / "shop.csv", measure=lambda overlap: 1 / (overlap - 1), shrink=0)
    assert [result.id for result in shop.similar_items("Aster")] == ["Brine", "Cinder"]


@pytest.mark.parametrize(
    ("measure", "cause"),
    [
        ("jacard", 'Did you mean "jaccard"'),
        (lambda overlp: overlp, 'Did you mean "overlap"'),
        (lambda overlap: open(overlap), "could not be compiled"),  # noqa: PTH123, SIM115
        (3, "a name or a plain function"),
    ],
)
def test_a_bad_measure_is_explained(examples, measure, cause):
    with pytest.raises(alsoliked.InputError, match=cause):
        alsoliked.fit(examples / "shop.csv", measure=measure)


def test_crowds_are_counted_past_two_bytes():
    held = np.arange(70_000)[:, None] % 1000 >= np.arange(40)
    fitted = alsoliked.fit(scipy.sparse.csr_matrix(held), measure=lambda overlap: overlap, shrink=0)
    assert [one.score for one in fitted.similar_items(0, 3)] == [69_930, 69_860, 69_790]


@pytest.mark.parametrize("shape", [(700, 130), (90, 1100)])
@pytest.mark.parametrize("values", [[1], [0.5, 3, 7.5], [1, 7, 10], [1, 2] * 100 + [0.25]])
def test_crowded_columns_add_up_exactly(shape, values):
    random = np.random.default_rng(0)
    held = random.random(shape) < random.random((shape[0], 1)) ** 0.5 * random.random(shape[1])
    held[:, 0] = True
    ratings = held * random.choice(values, shape)
    fitted = alsoliked.fit(
        scipy.sparse.csr_matrix(ratings), measure=lambda overlap, dot: overlap + 3 * dot, shrink=0
    )
    expected = held.T.astype(int) @ held + 3 * ratings.T @ ratings
    frame, found = fitted.similar_items_all(10_000), np.diag(np.diag(expected))
    found[frame["item"], frame["similar"]] = frame["score"]
    assert (found == expected).all()

import numpy as np
import pytest

from alsoliked.kernels.arrays import CSR, starts_of
from alsoliked.models.knn import shortlists
from alsoliked.models.knn.settings import ItemKNN
from alsoliked.models.similarity import Similarity


def similarity_of(dense, measure="cosine", shrink=2):
    rows, columns = dense.nonzero()
    starts = starts_of(np.count_nonzero(dense, axis=1))
    vectors = CSR(starts, columns.astype(np.int32), dense[rows, columns].astype(np.float32))
    resolved = ItemKNN(measure=measure).resolved_measure()
    return Similarity(vectors, dense.shape[1], resolved, shrink, threads=2)


@pytest.mark.parametrize(
    ("measure", "highest"), [("cosine", 1), ("cosine", 5), ("pearson", 5), ("bm25", 1)]
)
def test_given_pairs_score_as_whole_rows_do(measure, highest):
    random = np.random.default_rng(0)
    # From empty vectors to those long enough to be searched instead of walked.
    shares = np.array([0, 0.002, 0.004, 0.01, 0.1, 0.5, 0.9, 0.9])[:, None]
    dense = (random.random((8, 1000)) < shares) * random.integers(1, highest + 1, (8, 1000))
    similarity, numbers = similarity_of(dense, measure), np.arange(8)
    whole, others = similarity.dense(similarity.vectors, numbers), np.array([7, 0, 2, 5, 4])
    assert np.count_nonzero(whole) > 10
    np.testing.assert_allclose(similarity.between(numbers, others), whole[:, others], rtol=1e-6)


def crowd(highest=1):
    """3,000 people with a few items each, most of them blockbusters, and some with dozens."""
    random = np.random.default_rng(1)
    chances = 0.5 * np.arange(1, 401) ** -1.1 * np.where(np.arange(3000) % 300, 1, 30)[:, None]
    return (random.random(chances.shape) < chances) * random.integers(1, highest + 1, chances.shape)


@pytest.fixture
def always_worth_it(monkeypatch):
    monkeypatch.setattr(shortlists, "MOST_EXACT_STEPS", 0)
    monkeypatch.setattr(shortlists, "STEPS_PER_CANDIDATE", 0)


@pytest.mark.parametrize("allowed", [None, np.arange(3000) % 3 > 0])
def test_shortlists_give_the_exact_lists_where_values_are_alike(
    allowed, always_worth_it, monkeypatch
):
    similarity = similarity_of(crowd())
    exact = similarity.table(3, allowed)
    monkeypatch.delattr(Similarity, "table")
    for ours, theirs in zip(shortlists.nearest_of_all(similarity, 3, allowed), exact, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_shortlists_are_not_used_where_they_would_lose_score(always_worth_it):
    similarity = similarity_of(crowd(highest=5), "msd")
    _, is_broad = shortlists.quickest_split(similarity, 3)
    assert shortlists.Shortlists(similarity, 3, None, is_broad).share_of_score() < 0.99
    found = shortlists.nearest_of_all(similarity, 3, None)
    np.testing.assert_array_equal(found.columns, similarity.table(3).columns)

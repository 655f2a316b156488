"""The inverse that a cluster works out, against the whole one."""

import numpy as np
import pytest

from alsoliked.kernels.arrays import CSR, starts_of
from alsoliked.models.ease import neighbourhoods as local
from alsoliked.models.ease.precision import near_items

ITEMS, PEOPLE, TASTES = 240, 1200, 4


@pytest.fixture
def solved(monkeypatch):
    """Four tastes of 60 items, in neighbourhoods too small to hold every near item."""
    monkeypatch.setattr(local, "GROUP_SIZE", 30)
    random = np.random.default_rng(0)
    is_theirs = np.equal.outer(np.arange(ITEMS) % TASTES, np.arange(PEOPLE) % TASTES)
    likes = random.random((ITEMS, PEOPLE)) < np.where(is_theirs, 0.08, 0.002)
    roots = np.sqrt(100 + likes.sum(axis=1))
    scaled = (likes / roots[:, None]).astype(np.float32)
    rows = CSR(starts_of(likes.sum(axis=1)), likes.nonzero()[1].astype(np.int32), scaled[likes])
    gram, near, ones = scaled @ scaled.T, near_items(rows, PEOPLE, 1), np.ones(ITEMS)
    vectors = local.directions_of(near, roots, TASTES, 1)
    found = local.neighbourhoods_of(near, vectors, ones, gram.diagonal(), 50, 1)
    parts = [
        local.solved_in(
            each, np.tril(gram[each.members][:, each.members]), gram.diagonal(), ones, ITEMS
        )
        for each in found
    ]
    diagonal, rest = local.assembled(found, parts)
    inverse = np.diag(diagonal)
    inverse[rest.per_entry(np.arange(ITEMS)), rest.columns] = rest.values
    return found, gram, inverse


def test_each_item_is_in_one_group_and_a_group_shares_a_taste(solved):
    groups = [each.group for each in solved[0]]
    assert sorted(np.concatenate(groups)) == list(range(ITEMS))
    # By chance, about 10 of a group's 30 would.
    assert np.mean([np.bincount(group % TASTES).max() for group in groups]) > 24


def test_a_group_is_solved_exactly_among_its_members(solved):
    found, gram, inverse = solved
    for each in found:
        exact = np.linalg.inv(np.eye(50) + gram[each.members][:, each.members])
        np.testing.assert_allclose(inverse[each.group][:, each.members], exact[-30:], atol=1e-6)


def test_near_items_that_are_no_members_get_close_to_their_true_entries(solved):
    found, gram, inverse = solved
    is_estimated = gram > 0
    for each in found:
        is_estimated[np.ix_(each.group, each.members)] = False
    exact = np.linalg.inv(np.eye(ITEMS) + gram)[is_estimated]
    assert np.linalg.norm(inverse[is_estimated] - exact) < 0.45 * np.linalg.norm(exact)

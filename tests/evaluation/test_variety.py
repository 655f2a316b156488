"""Variety and novelty, against values worked out by hand."""

import math

import pytest

import alsoliked
from tests.evaluation.samples import JACCARD


def test_variety_and_novelty_of_the_shops_one_judged_list(examples):
    # ada gets Cinder, which 3 of the 5 people like, and Dune, which 1 of those does.
    found = alsoliked.evaluate(examples / "shop.csv", JACCARD, test=[("ada", "Cinder")], n=2)
    assert found["variety"].value == pytest.approx(1 - 1 / math.sqrt(3))
    assert found["novelty"].value == pytest.approx((math.log2(6 / 4) + math.log2(6 / 2)) / 2)
    assert found["novelty"].high > found["novelty"].value > 1

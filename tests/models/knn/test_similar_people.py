"""Under the default model, "people to follow" gives away nobody's dislikes."""

import pytest

import alsoliked

AGAINST = {
    "a dislike": [{"type": "dislike"}],
    "a low rating": [{"type": "rating", "value": 1}],
    "a dislike that purchases outweigh": [{"type": "purchase", "value": 50}, {"type": "dislike"}],
}


@pytest.fixture(params=AGAINST.values(), ids=AGAINST)
def fitted(request):
    likes = [("ada", "Dune"), ("bo", "Dune"), ("cy", "Ubik")]
    rows = [{"user": user, "item": item, "type": "like"} for user, item in likes]
    for user in ("ada", "bo", "cy"):
        rows += [{"user": user, "item": "Emma", **event} for event in request.param]
    return alsoliked.fit(rows, scale=5)


def test_a_shared_dislike_lists_nobody(fitted):
    assert [person.id for person in fitted.similar_users("ada")] == ["bo"]
    pairs = fitted.similar_users_all().select("user", "similar").rows()
    assert sorted(pairs) == [("ada", "bo"), ("bo", "ada")]


def test_a_shared_dislike_is_no_reason_and_adds_nothing(fitted):
    (bo,) = fitted.similar_users("ada", explain=True)
    assert [reason.id for reason in bo.because] == ["Dune"]
    assert fitted.shared_items("ada", "cy") == []
    # A cosine of 1, shrunk by n / (n + 5) for one shared item.
    assert bo.score == pytest.approx(1 / 6)

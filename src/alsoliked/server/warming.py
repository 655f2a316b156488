"""Doing once, before the service is called ready, what is slow the first time."""

from contextlib import suppress

from alsoliked.data.events import RATING, Events
from alsoliked.data.histories import Histories
from alsoliked.data.rules import Rules
from alsoliked.errors import InputError
from alsoliked.kernels import crowds
from alsoliked.kernels.lists import Lists
from alsoliked.live.store import Store
from alsoliked.models.item_table import ItemTable
from alsoliked.models.scorer import Wanted
from alsoliked.ranking.recommender import Recommender
from alsoliked.ranking.snapshot import Snapshot


def warm(recommender: Recommender) -> None:
    """Compile or load the kernels, and build the parts that wait for their first use."""
    data = recommender.snapshot().data
    # A store may grow to need these.
    for layout in crowds.CROWDED:
        crowds.adder_for(layout)
    if len(data.users) and len(data.items):
        _ask_everything(recommender)
        if not isinstance(recommender, Store):
            return
    # An empty store has nothing to ask about, and its first visitor should not wait either.
    users, items = list("aabbc"), list("xyyzx")
    ratings = Events.from_columns(users, items, [RATING] * 5, [5, 4, 5, 4, 2], range(5))
    with suppress(InputError):
        _ask_everything(Recommender(Snapshot.fit(ratings, recommender.model, Rules(), quiet=True)))


def _go_past_the_table(snapshot: Snapshot, history: Histories) -> list[Lists]:
    """As `rank` and a narrow filter would."""
    if isinstance(scorer := snapshot.engine.scorer, ItemTable):
        scorer.unpruned().between(history.items[:0], history.items)
    return list(scorer.beyond(history, Wanted(1, None, 0)))


def _ask_everything(recommender: Recommender) -> None:
    data = recommender.snapshot().data
    user, item = data.users.texts[0], data.items.texts[0]
    some = data.items.texts[:3]
    questions = [
        lambda: recommender.recommend(user, explain=True),
        lambda: recommender.recommend(user, 1_000, exclude=some),
        lambda: recommender.recommend(items=[item], only=some, explain=True),
        lambda: _go_past_the_table(*recommender.snapshot_for(user)),
        lambda: recommender.similar_items(item, explain=True),
        lambda: recommender.similar_items(item, by="basket"),
        lambda: recommender.similar_users(user, explain=True),
        lambda: recommender.similar_users(user, exclude=[user]),
        lambda: recommender.similar_items(item, user=user, diversity=0.5),
        lambda: recommender.recommend(user, where="id is not null"),
        lambda: recommender.rank(user, some),
        lambda: recommender.recommend(user, items=[item]),
        lambda: recommender.history(user, 1),
        lambda: recommender.trending(),
        lambda: recommender.popular(),
        lambda: recommender.predict(user, item),
    ]
    # A store would fit these at every rebuild from now on.
    if not isinstance(recommender, Store):
        questions += [
            lambda: recommender.up_next(user, explain=True),
            lambda: recommender.buy_again(user, explain=True),
        ]
    for question in questions:
        # The data may have no baskets or no ratings.
        with suppress(InputError):
            question()  # type: ignore[no-untyped-call]

import time

import pytest

from alsoliked.live.events import writing

DAY = 86_400


@pytest.fixture
def site(connect):
    """Twelve items, of which the lower numbers sell more. `home` shows the first three."""
    store = connect(auto_refresh=False)
    store.record_many(
        {"user": f"old{user}", "item": f"i{item}", "type": "purchase", "time": "2020-01-01"}
        for item in range(12)
        for user in range(12 - item)
    )
    store.refresh()
    store.set_shelf("home", ask="popular", n=3, include_seen=True)
    return store


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by so many days, from noon."""
    real = time.time
    ahead = [DAY * 1.5 - real() % DAY]
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0])
    monkeypatch.setattr(writing, "now", time.time)

    def move(days):
        ahead[0] += days * DAY

    return move

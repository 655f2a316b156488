import time

import jwt

from tests.server.clients import results

KEY, SECRET = "full", "s" * 32


def token_for(user, seconds=600):
    return jwt.encode({"sub": user, "exp": int(time.time()) + seconds}, SECRET)


def events_of(api, user):
    """Oldest first."""
    rows = results(api.get("events", params={"user": user, "n": 1000}))
    return [(row["type"], row["item"]) for row in reversed(rows)]

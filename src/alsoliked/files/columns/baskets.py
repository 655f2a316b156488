"""Names for baskets that stand for people, so that no two sources' are taken for the same."""

from dataclasses import replace
from hashlib import blake2b

import numpy as np

from alsoliked.data.events import Events
from alsoliked.data.ids import Ids

ORDER = "order:"


def lines_of_file(events: Events, number: int) -> Events:
    """Line 1 of two files is two baskets."""
    baskets = Ids([f"{number}:{line}" for line in events.users.texts])
    return replace(events, users=baskets, baskets=baskets)


def lines_by_content(events: Events) -> Events:
    """Each line is named by all the lines up to it.

    A file that is read again, or has grown, gives the same names, and another file gives others.
    """
    firsts = np.flatnonzero(np.diff(events.user, prepend=-1))
    items, hasher, names = np.array(events.items.texts, object), blake2b(digest_size=8), []
    for basket in np.split(items[events.item], firsts[1:]):
        hasher.update(("\0".join(basket) + "\n").encode(errors="surrogatepass"))
        names.append(f"basket:{hasher.hexdigest()}")
    baskets, numbers = Ids.intern(names, column=False)
    each = np.repeat(numbers, np.diff(firsts, append=len(events)))
    return replace(events, users=baskets, user=each, baskets=baskets, basket=each)


def orders(events: Events) -> Events:
    """Order 17 is not customer 17."""
    return replace(events, users=Ids([ORDER + name for name in events.users.texts]))

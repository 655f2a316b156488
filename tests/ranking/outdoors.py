"""A small shop with fields, variants and categories, for the tests of rules."""

import datetime

import numpy as np

import alsoliked

BRANDS = ("Acme", "Orvane", "Peak", None)
CATEGORIES = ("Tents", "Stoves", "Maps")
WORDS = ("light", "warm", "red", "blue", "steel", "family", "alpine", "river")


def catalog(count=120, grouped=False):
    random = np.random.default_rng(3)
    return [
        {
            "item": f"i{number}",
            "title": " ".join(random.choice(WORDS, 2, replace=False)),
            "category": CATEGORIES[number % 3],
            "price": None if number % 17 == 5 else float(random.integers(100, 9000)) / 100,
            "brand": BRANDS[number % 4],
            "added": datetime.date(2026, 1, 1) + datetime.timedelta(days=number),
            "available": number != 7,
            **({"group": f"g{number // 3}" if number % 5 else None} if grouped else {}),
        }
        for number in range(count)
    ]


def events(people=80, count=120):
    """Each person likes items near one number."""
    random = np.random.default_rng(4)
    rows = {
        (f"u{person}", f"i{int(middle + step) % count}", "like")
        for person, middle in enumerate(random.integers(0, count, people))
        for step in random.normal(0, 9, 14)
    }
    return sorted(rows)


def fitted(extra=(), grouped=False, **settings):
    return alsoliked.fit([*events(), *extra], catalog=catalog(grouped=grouped), **settings)

"""A made-up shop that runs an experiment from start to finish.

    python examples/simulated_shop.py [STORE]

Each visitor likes one aisle, and takes up what the home page offers from it. So a personal list
should beat the bestsellers, and both should beat no list. The report has to find that out.
"""

import random
import sys
import tempfile
from pathlib import Path

import alsoliked

AISLES = ["camping", "coffee", "garden", "music", "running", "toys"]
ITEMS = {aisle: [f"{aisle}-{number}" for number in range(1, 13)] for aisle in AISLES}
VISITORS_A_ROUND, MOST_ROUNDS = 200, 50
CLICKS_IN_OWN_AISLE, CLICKS_ELSEWHERE, BUYS_AFTER_A_CLICK, BUYS_UNAIDED = 0.12, 0.01, 0.3, 0.05
chance = random.Random(0)


def event(user, item, kind, **more):
    if kind == "purchase":
        more["revenue"] = 5.0 * int(item.rpartition("-")[2])
    return {"user": user, "item": item, "type": kind, **more}


def open_shop(shop):
    """Past orders to learn from, and a shelf for the home page."""
    shop.record_many(
        event(f"customer-{number}", item, "purchase")
        for number in range(600)
        for item in chance.sample(ITEMS[chance.choice(AISLES)], 4)
    )
    shop.refresh()
    shop.set_shelf("home", ask="recommend", n=6)


def visit(shop, user, aisle):
    """What one visitor does on the home page, and after it."""
    page = shop.shelf("home", user=user)
    for result in page:
        if chance.random() < (
            CLICKS_IN_OWN_AISLE if result.id in ITEMS[aisle] else CLICKS_ELSEWHERE
        ):
            yield event(user, result.id, "click", recommendation=page.id)
            if chance.random() < BUYS_AFTER_A_CLICK:
                yield event(user, result.id, "purchase")
    if chance.random() < BUYS_UNAIDED:
        yield event(user, chance.choice(ITEMS[aisle]), "purchase")


def run(shop):
    open_shop(shop)
    shop.experiment("home", {"bestsellers": {"ask": "popular"}, "personal": {}, "no list": None})
    for number in range(1, MOST_ROUNDS + 1):
        tastes = {f"visitor-{number}-{n}": chance.choice(AISLES) for n in range(VISITORS_A_ROUND)}
        # Each arrives on a product's page, which is all that the shop knows of them.
        shop.record_many(event(user, chance.choice(ITEMS[a]), "view") for user, a in tastes.items())
        shop.record_many([done for each in tastes.items() for done in visit(shop, *each)])
        result = shop.report("home").experiment
        rates = ", ".join(f"{one.name} {one.conversion:.1%}" for one in result.variants)
        print(f"{number * VISITORS_A_ROUND:>5,} visitors. Bought: {rates}. Winner: {result.winner}")
        if result.winner:
            break
    adopted = shop.stop_experiment("home", adopt=True)
    print(f'\n{shop.report("home")}\n\nThe shelf is now "{adopted}".')


if __name__ == "__main__":
    path = Path(sys.argv[1] if sys.argv[1:] else Path(tempfile.mkdtemp(), "shop.db"))
    if path.exists():
        sys.exit(f"{path} exists. Name a new file, so that no made-up events mix with yours.")
    with alsoliked.connect(path, auto_refresh=False) as store:
        run(store)
    print(f"See it in a browser, under Reports: alsoliked serve {path}")

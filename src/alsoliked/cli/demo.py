"""A first look, on a made-up games shop."""

import shutil
import sys

import alsoliked
from alsoliked.cli.lists import show

PURCHASES = {
    "ada": ["Doom", "Quake", "Myst"],
    "bo": ["Doom", "Quake", "Half-Life", "Duke Nukem"],
    "cy": ["Doom", "Half-Life", "Portal"],
    "di": ["Myst", "Riven", "Portal"],
    "ed": ["Myst", "Riven", "Monkey Island"],
    "flo": ["Quake", "Half-Life", "Duke Nukem", "Doom"],
    "gus": ["Tetris", "Lemmings", "Portal"],
    "hana": ["Tetris", "Lemmings", "Monkey Island"],
}


def demo_command() -> None:
    """See what alsoliked does, on a small built-in shop."""
    from alsoliked.data.events import Events

    pairs = [(user, game) for user, games in PURCHASES.items() for game in games]
    shop = alsoliked.fit(Events.from_columns(*zip(*pairs, strict=True)))
    owned = ", ".join(PURCHASES["ada"])
    for heading, kind, results in (
        (f"For ada, who has {owned}", "item", shop.recommend("ada", 4, explain=True)),
        ("People who liked Doom also liked", "item", shop.similar_items("Doom", 3)),
        ("People for ada to follow", "user", shop.similar_users("ada", 3, explain=True)),
    ):
        print(f"{heading}:\n", flush=True)
        show(results, kind, None, "table")
        print()
    program = "alsoliked" if shutil.which("alsoliked") else f"{sys.executable} -m alsoliked"
    print(f"Now on your own data: {program} recommend FILE --user ID --explain")

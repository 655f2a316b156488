"""The dumps were written by version 0.1.0, which had imported orders.csv and plays.csv.

Then ada liked Myst and disliked it, with the ids `first` and `second`; bo rated Doom; `guest` was
merged into `old account`, and that into bo; `visitor` was merged into cy, who was forgotten; and
after the last refresh di wished for tea.
"""

from contextlib import closing
from pathlib import Path

import pytest

import alsoliked
from tests.live.support import driver, sql

KEPT = Path(__file__).parents[1] / "stores"
HOUSEHOLDS = Path(__file__).parents[2] / "files" / "cases" / "04-household-id.csv"
EVENTS = [
    ("ada", "Doom", None, None),
    ("ada", "Myst", "dislike", None),
    ("ada", "jam", None, 1),
    ("ada", "jam", None, 1),
    ("ada", "tea", None, 2),
    ("bo", "Doom", None, None),
    ("bo", "Doom", "rating", 4),
    ("bo", "Myst", None, None),
    ("bo", "tea", None, 1),
    ("di", "tea", "wish", None),
]


def events(store):
    return store.export()["user", "item", "type", "value"].sort("user", "item", "type").rows()


@pytest.fixture
def old(target, connect):
    with closing(driver(target)) as connection:
        if target.startswith("postgresql"):
            connection.execute((KEPT / "format-1-postgres.sql").read_text())
        else:
            connection.executescript((KEPT / "format-1-sqlite.sql").read_text())
    return connect(create=False)


def test_a_store_of_format_1_opens_whole(old, target):
    assert (events(old), old.status().events) == (EVENTS, len(EVENTS))
    assert sql(target, "SELECT * FROM alsoliked_version") == [("2",)]
    assert (old.item("tea").title, old.settings.rules.weights) == ("Green tea", {"wish": 2})
    assert not old.record("ada", "Myst", "like", id="first")
    assert old.undo("second")
    assert old.record("di", "jam", "purchase", basket=19, position=1, revenue=4.5)
    assert old.recommend("di", fallback=False)[0].id == "Doom"


def test_its_merges_still_lead_to_the_account_or_to_no_one(old):
    assert old.import_events(KEPT / "plays.csv") == (0, 3, 1, 0)
    assert events(old) == EVENTS


def test_its_untyped_rows_take_the_type_that_they_are_now_read_with(old):
    for _ in range(2):
        assert old.import_events(KEPT / "orders.csv")[:2] == (0, 4)
        assert old.import_events(KEPT / "plays.csv", type="play")[:2] == (0, 3)
    typed = {"Doom": "play", "Myst": "play", "jam": "purchase", "tea": "purchase"}
    assert events(old) == [(u, i, kind or typed[i], value) for u, i, kind, value in EVENTS]


def test_a_file_that_reads_better_now_replaces_what_it_gave_then(old, target, tmp_path):
    """As format 1 had it: no time, a 0 for no value, and NA for a customer."""
    path, header = tmp_path / "visits.csv", "user,item,event,value,session,t_dat\n"
    path.write_text(f"{header}7,rug,view,3,s1,2024-01-01\n")
    old.import_events(path, time_column="none")
    sql(target, """UPDATE alsoliked_mappings SET mapping = replace(mapping, ':2}', ':1}')""")
    old.record_many(
        [
            {"user": 7, "item": "vase", "type": "like", "value": 0},
            {"user": "NA", "item": "lamp", "type": "view"},
        ]
    )
    sql(target, "UPDATE alsoliked_events SET time = NULL WHERE item IN ('vase', 'lamp')")
    rows = ["7,rug,view,3,s1", "7,vase,like,0,s1", "NA,lamp,view,,s2"]
    path.write_text(header + "".join(f"{row},2024-01-01\n" for row in rows))
    old.import_events(path)
    visits = old.export().drop_nulls("time").filter(user="7")
    assert sorted(visits["item", "value"].rows()) == [("rug", 3), ("vase", None)]
    assert (old.status().events, old.events_of("NA")) == (len(EVENTS) + 3, [])


def test_a_list_that_it_took_for_one_item_gives_way_to_the_items(old, target, tmp_path):
    path, header = tmp_path / "woo.csv", "Order #,Customer,Product(s)\n"
    path.write_text(f"{header}1,eve,Rug\n")
    old.import_events(path)
    sql(target, """UPDATE alsoliked_mappings SET mapping = replace(mapping, ':2}', ':1}')""")
    old.record_many(
        {"user": "eve", "item": item, "basket": 2} for item in ("1x Mug, 2x Cap", "Hat")
    )
    sql(target, "UPDATE alsoliked_events SET time = NULL WHERE basket = '2'")
    path.write_text(f'{header}1,eve,1x Rug\n2,eve,"1x Mug, 2x Cap"\n')
    old.import_events(path)
    assert sorted(old.export(user="eve")["item"]) == ["Cap", "Hat", "Mug", "Rug"]


def test_an_untyped_row_that_was_removed_does_not_come_back_with_a_type(old):
    old.remove("ada", "Doom")
    old.remove("ada", "tea")
    assert old.import_events(KEPT / "plays.csv", type="play").added == 0
    assert old.import_events(KEPT / "orders.csv").added == 0
    assert {event.item for event in old.events_of("ada")} == {"Myst", "jam"}


@pytest.fixture
def old_rules(tmp_path):
    """It holds impressions of rug, ratings of 5, -10 and 10, and the orders of `HOUSEHOLDS`."""
    with closing(driver(path := str(tmp_path / "old.db"))) as connection:
        connection.executescript((KEPT / "format-1-rules.sql").read_text())
    with alsoliked.connect(path, create=False) as store:
        yield store


def test_its_types_and_ratings_count_as_they_did(old_rules):
    for _ in range(2):
        likes = {top.id: top.score for top in old_rules.popular()}
        assert (likes["rug"], likes["j3"], "j1" in likes) == (2, 1, False)
        old_rules.refresh(full=True)


def test_orders_that_stood_for_people_are_not_added_again_under_households(old_rules):
    old_rules.import_events(HOUSEHOLDS)
    assert (old_rules.status().events, old_rules.users) == (14, ["1", "2", "3", "ada", "bo"])

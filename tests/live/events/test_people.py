import random
import subprocess
import threading
import time
from contextlib import closing

import alsoliked
from alsoliked.live.refresh import building as tables
from tests.helpers import assert_list, ids
from tests.live.support import driver, sql


def everything_said(store):
    lists = [store.similar_users("ada", explain=True), store.recommend("ada", explain=True)]
    frames = [store.recommend_all(), store.similar_users_all(), store.export()]
    return repr([lists, store.users, store.liked_by("Dune"), [frame.rows() for frame in frames]])


def test_no_answer_names_the_forgotten_and_a_refresh_removes_their_influence(shop, connect):
    shop.like("cy", "Dune")
    shop.configure(alsoliked.UserKNN())
    shop.refresh()
    warm = connect(auto_refresh=False)
    assert "'cy'" in everything_said(warm)
    assert shop.forget("cy") == 4
    for store in (shop, warm, connect(auto_refresh=False)):
        assert "'cy'" not in everything_said(store)
        assert store.history("cy") == store.similar_users("cy") == []
        assert {result.source for result in store.recommend("cy")} == {"popular"}
    shop.configure(alsoliked.ItemKNN(measure="jaccard", shrink=0))
    shop.refresh()
    assert_list(warm.similar_items("Aster"), {"Brine": 2 / 3, "Cinder": 1 / 3})
    assert ids(warm.recommend("ada", fallback=False)) == ["Cinder"]


def test_a_saved_model_does_not_hold_the_forgotten(shop, stale, tmp_path):
    shop.forget("cy")
    stale.save(tmp_path / "shop.model")
    assert alsoliked.load(tmp_path / "shop.model").users == ["ada", "bo", "di", "ed"]


def test_a_forgotten_id_is_in_no_byte_of_the_files(tmp_path):
    chance = random.Random(0)
    users = [f"{chance.getrandbits(64):x}{'x' * chance.randrange(90)}@shop" for _ in range(3000)]

    def all_bytes():
        # Closing a file here would drop this process's SQLite locks on it.
        return subprocess.run(["cat", *tmp_path.iterdir()], capture_output=True).stdout

    with alsoliked.connect(tmp_path / "shop.db", auto_refresh=False) as store:
        for batch in range(6):
            store.record_many(
                {"user": user, "item": chance.randrange(40), "id": f"{user}/{batch}"}
                for user in chance.sample(users, 2000)
            )
            store.refresh()
        with alsoliked.connect(tmp_path / "shop.db", auto_refresh=False) as reader:
            users = reader.users
            assert users[0].encode() in all_bytes()
            leaving = chance.sample(users, 600)
            for user in leaving[:20]:
                store.forget(user)
            store.forget(leaving[20:])
            content = all_bytes()
    assert [user for user in leaving if user[:16].encode() in content] == []


def test_on_postgres_vacuum_full_does_the_same(postgres, postgres_url):
    def is_on_disk():
        sql(postgres_url, "CHECKPOINT")
        files = (postgres.folder / "data" / "base" / str(number)).iterdir()
        return any(b"private@shop" in path.read_bytes() for path in files)

    ((number,),) = sql(postgres_url, "SELECT oid FROM pg_database WHERE datname = current_catalog")
    with alsoliked.connect(postgres_url) as store:
        store.import_events([("private@shop", "Doom"), ("ada", "Doom")])
        assert is_on_disk()
        store.forget("private@shop")
    sql(postgres_url, "VACUUM FULL alsoliked_people, alsoliked_events")
    assert not is_on_disk()


def test_the_next_refresh_drops_even_the_nameless_copy_of_their_events(target, store):
    store.import_events([(user, item) for user in range(50) for item in range(5)] + [(0, "rare")])
    store.forget(0)
    store.refresh()
    pieces = sql(target, "SELECT content FROM alsoliked_blobs")
    assert not any(b"rare" in bytes(content) for (content,) in pieces)


def test_forgetting_during_a_rebuild_is_not_undone_by_it(shop, connect, monkeypatch):
    build, other = tables.build, connect(auto_refresh=False)

    def build_slowly(*arguments):
        other.forget("cy")
        return build(*arguments)

    shop.record("ed", "Dune")
    with monkeypatch.context() as patch:
        patch.setattr(tables, "build", build_slowly)
        connect(auto_refresh=False).refresh()
    assert other.users == shop.users == ["ada", "bo", "di", "ed"]


def test_an_old_export_does_not_bring_them_back_but_they_may_return(shop, examples):
    shop.record("cy", "Ember", time=time.time() + 3600)
    old = shop.export()
    shop.forget(["cy", "not yet imported"])
    assert shop.import_events(old) == (0, 8, 4, 0)
    assert shop.import_events([("not yet imported", "Dune")]).forgotten == 1
    assert "cy" not in shop.users
    shop.record("cy", "Brine")
    assert shop.import_events(examples / "shop.csv").added == 0
    later = [{"user": "cy", "item": "Aster", "time": int(time.time()) + 7200}]
    assert shop.import_events(later).added == 1
    assert (ids(shop.history("cy")), "cy" in shop.users) == (["Aster", "Brine"], True)


def test_a_write_that_waits_for_a_forget_is_whole(target, store):
    store.record("ada", "Doom")
    with closing(driver(target, autocommit=False)) as connection:
        alsoliked.connect(lambda: connection, create=False).forget("ada")
        writer = threading.Thread(target=store.record, args=["ada", "Myst"])
        writer.start()
        writer.join(0.2)
        connection.commit()
        writer.join()
    assert (store.users, store.items) == (["ada"], ["Myst"])


def test_merging_a_guest_into_an_account(shop, stale):
    shop.dislike("ada", "Dune")
    shop.like("ada", "Ember")
    shop.record("guest", "Cinder", "view", id="seen")
    shop.like("guest", "Dune")
    shop.like("guest", "Ember")
    shop.refresh()
    old = shop.export()
    assert (shop.merge("guest", "ada"), shop.merge("guest", "ada"), shop.merge("bo", "bo")) == (
        3,
        0,
        0,
    )
    assert (shop.likes("ada"), shop.dislikes("ada"), shop.status().events) == (
        ["Ember", "Dune"],
        [],
        14,
    )
    for store in (shop, stale):
        assert (store.recommend("ada"), "guest" in store.users) == ([], False)
    assert shop.record("guest", "Cinder", "view", id="seen") is False
    assert shop.import_events(old.filter(user="guest")).added == 0
    shop.forget("ada")
    assert shop.import_events(old.filter(user="guest")).forgotten == 3
    assert shop.users == ["bo", "cy", "di", "ed"]

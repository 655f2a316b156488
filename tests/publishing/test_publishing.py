import sqlite3
import threading
import time
from contextlib import closing

import pytest

import alsoliked
from alsoliked.live.errors import StoreUnavailableError
from tests.helpers import command, ids, random_ratings
from tests.servers import PASSWORD, free_port

JACCARD = alsoliked.ItemKNN(measure="jaccard", shrink=0)
ODD = ["a,b", 'say "hi"', "x:y", "\\.", "NULL", "line\nbreak", "'); DROP TABLE t; --", "日本"]
PARTS = {
    "recommendations": ("user_id", "item_id"),
    "up_next": ("user_id", "item_id"),
    "buy_again": ("user_id", "item_id"),
    "similar_items": ("item_id", "similar_id"),
    "similar_users": ("user_id", "similar_id"),
}


class Target:
    """Reads published lists as the manual says an application does."""

    def __init__(self, url):
        self.url = url

    def scored(self, kind, owner):
        if self.url.startswith("redis"):
            import redis

            with redis.Redis.from_url(self.url, decode_responses=True) as client:
                found = client.zrevrange(f"alsoliked:{kind}:{owner}", 0, -1, withscores=True)
            return list(map(tuple, found))
        key, listed = PARTS[kind]
        return self.rows(
            f"SELECT {listed}, score FROM alsoliked_{kind} WHERE {key} = ? ORDER BY rank", owner
        )

    def rows(self, query, *values):
        if self.url.startswith("postgres"):
            import psycopg

            with psycopg.connect(self.url) as connection:
                return connection.execute(query.replace("?", "%s"), values).fetchall()
        with closing(sqlite3.connect(self.url, timeout=30)) as connection:
            return connection.execute(query, values).fetchall()

    def listed(self, kind, owner):
        return [member for member, _ in self.scored(kind, owner)]


@pytest.fixture(params=["redis_url", "postgres_url", "sqlite"])
def target(request, tmp_path):
    sqlite = request.param == "sqlite"
    return Target(str(tmp_path / "lists.db") if sqlite else request.getfixturevalue(request.param))


@pytest.fixture
def shop(examples):
    return alsoliked.fit(examples / "shop.csv", JACCARD)


def test_lists_keep_their_order_through_ties_and_the_fallback(shop, target):
    assert alsoliked.publish(shop, target.url)["recommendations"] == 14
    similar = target.scored("similar_items", "Aster")
    assert [item for item, _ in similar] == ["Brine", "Cinder", "Dune"]
    assert [score for _, score in similar] == pytest.approx([1 / 2, 1 / 2, 1 / 3])
    assert target.listed("recommendations", "ada") == ["Cinder", "Dune", "Ember"]
    assert target.listed("similar_users", "ada") == ["bo", "di", "cy"]


def test_publishing_again_leaves_nothing_old_but_other_kinds(shop, target):
    alsoliked.publish(shop, target.url)
    lonely = alsoliked.fit([("ada", "Aster"), ("bo", "Zinc")], JACCARD)
    alsoliked.publish(lonely, target.url, lists=["recommendations", "similar-items"])
    assert target.listed("recommendations", "ada") == ["Zinc"]
    assert target.listed("recommendations", "cy") == target.listed("similar_items", "Aster") == []
    assert target.listed("similar_users", "ada") == ["bo", "di", "cy"]


def test_lists_about_time_are_published_by_name_and_lose_a_forgotten_person(target, tmp_path):
    visits = {"ada": "tent stove", "bo": "tent stove map", "cy": "tent", "di": "boots"}
    timed = ["up-next", "buy_again", "trending"]
    with alsoliked.connect(tmp_path / "shop.db") as store:
        for user, items in visits.items():
            for day, item in enumerate(items.split(), 1):
                store.record(user, item, "purchase", time=f"2026-05-0{day}")
        usual = ["recommendations", "similar_items", "similar_users", "popular"]
        assert list(alsoliked.publish(store, target.url)) == usual
        assert alsoliked.publish(store, target.url, lists=timed)["trending"] == 4
        assert target.listed("up_next", "cy") == ids(store.up_next("cy"))
        assert target.listed("up_next", "cy")[0] == "stove"
        assert sorted(target.listed("buy_again", "ada")) == ["stove", "tent"]
        if target.url.startswith("redis"):
            assert target.scored("up_next", "cy")[-1] == ("boots", -3)
        store.forget("ada")
        alsoliked.publish(store, target.url, lists=timed)
    assert target.listed("buy_again", "ada") == target.listed("up_next", "ada") == []
    assert target.listed("buy_again", "cy") == ["tent"]


def test_a_list_that_the_data_cannot_give_leaves_the_old_ones(shop, tmp_path):
    target = Target(str(tmp_path / "lists.db"))
    alsoliked.publish(shop, target.url)
    untimed = alsoliked.fit([("ada", "Aster"), ("bo", "Zinc")], JACCARD)
    with pytest.raises(alsoliked.InputError, match="trending needs times"):
        alsoliked.publish(untimed, target.url, lists=["recommendations", "trending"])
    assert target.listed("recommendations", "ada") == ["Cinder", "Dune", "Ember"]


def test_any_id_and_a_long_list_survive(target):
    fitted = alsoliked.fit([{"user": "u", "item": item} for item in [*ODD, *range(600)]], JACCARD)
    alsoliked.publish(fitted, target.url, 520, lists="similar_items")
    for item in ODD:
        assert target.listed("similar_items", item) == ids(fitted.similar_items(item, 520))


def test_a_reader_sees_whole_lists_while_two_publishers_race(target):
    models = [alsoliked.fit(random_ratings(seed, 400), JACCARD) for seed in (1, 2)]
    whole = [ids(model.recommend("u99", 20)) for model in models]
    alsoliked.publish(models[0], target.url)
    finished = []

    def keep_publishing(model):
        finished.extend([alsoliked.publish(model, target.url) for _ in range(2)])

    publishers = [threading.Thread(target=keep_publishing, args=[model]) for model in models]
    for thread in publishers:
        thread.start()
    while any(thread.is_alive() for thread in publishers):
        assert target.listed("recommendations", "u99") in whole
    assert len(finished) == 4


def test_a_full_redis_keeps_the_old_lists_and_no_litter(shop, redis_url):
    import redis

    alsoliked.publish(shop, redis_url)
    large = alsoliked.fit(random_ratings(0, 5000), JACCARD)
    with redis.Redis.from_url(redis_url) as client:
        before = sorted(client.keys())
        assert {client.ttl(key) for key in before} == {-1}
        client.config_set("maxmemory", client.info()["used_memory"] + 400_000)
        try:
            with pytest.raises(alsoliked.AlsolikedError, match="memory"):
                alsoliked.publish(large, redis_url)
        finally:
            client.config_set("maxmemory", 0)
        assert sorted(client.keys()) == before
        assert client.zrevrange("alsoliked:popular", 0, 1) == [b"Aster", b"Brine"]


def test_a_list_that_is_no_longer_published_goes_whatever_redis_has_evicted(shop, redis_url):
    import redis

    alsoliked.publish(shop, redis_url)
    with redis.Redis.from_url(redis_url, decode_responses=True) as client:
        client.set("alsoliked:recommendations:note", "the application's own")
        client.mset({f"page:{number}": "x" * 10_000 for number in range(200)})
        # Redis tells ages to the second. The application reads only these two keys.
        time.sleep(1.2)
        client.touch("alsoliked:recommendations:cy", "alsoliked:recommendations:note")
        try:
            client.config_set("maxmemory-policy", "allkeys-lru")
            client.config_set("maxmemory", client.info()["used_memory"] - 1_500_000)
            assert client.info()["evicted_keys"] > 100
            assert client.exists("alsoliked:recommendations:cy")
            client.delete("page:0", *client.keys("page:*"))
            alsoliked.publish(alsoliked.fit([("ada", "Aster"), ("bo", "Zinc")]), redis_url)
        finally:
            client.config_set("maxmemory", 0)
            client.config_set("maxmemory-policy", "noeviction")
        left = sorted(key.split(":")[2] for key in client.keys("alsoliked:recommendations:*"))
    assert left == ["ada", "bo", "note"]


@pytest.mark.parametrize("fault", ["lost connection", "eviction"])
def test_a_swap_is_many_short_steps_and_one_that_fails_loses_no_list(redis_url, monkeypatch, fault):
    import redis

    from alsoliked.publishing import redis as publishing

    models = [alsoliked.fit(random_ratings(seed, 50), JACCARD) for seed in (1, 2)]
    alsoliked.publish(models[0], redis_url, lists="recommendations")
    evaluate, steps = redis.Redis.eval, []

    def fail_midway(client, script, *given):
        if script == publishing.RENAME:
            steps.append(script)
            if len(steps) == 3 and fault == "eviction":
                client.unlink(*client.keys("alsoliked:staging:*"))
            elif len(steps) == 3:
                raise redis.ConnectionError
        return evaluate(client, script, *given)

    monkeypatch.setattr(publishing, "KEYS_AT_ONCE", 10)
    monkeypatch.setattr(redis.Redis, "eval", fail_midway)
    with pytest.raises(StoreUnavailableError):
        alsoliked.publish(models[1], redis_url, lists="recommendations")
    ages = [
        [ids(model.recommend(user, 20)) for model in models].index(listed)
        for user in models[0].users
        for listed in [Target(redis_url).listed("recommendations", user)]
    ]
    assert (ages.count(0), ages.count(1)) == (30, 20)


@pytest.mark.parametrize(
    ("scheme", "option"), [("redis", "ssl"), ("rediss", "family"), ("postgresql", "schema")]
)
def test_an_unknown_option_is_named(shop, scheme, option):
    with pytest.raises(alsoliked.InputError, match=f'unknown option "{option}"'):
        alsoliked.publish(shop, f"{scheme}://127.0.0.1:{free_port()}/0?{option}=true")


def test_a_known_option_is_taken(shop, redis_url):
    for _ in range(2):
        alsoliked.publish(shop, f"{redis_url}?decode_responses=true&socket_timeout=30")
    assert Target(redis_url).listed("similar_users", "ada") == ["bo", "di", "cy"]


def test_through_a_pooler(shop, postgres_url, pgbouncer):
    for _ in range(2):
        alsoliked.publish(shop, pgbouncer(postgres_url))
    assert Target(postgres_url).listed("similar_users", "ada") == ["bo", "di", "cy"]


def test_someone_elses_table_of_the_same_name_is_left_whole(shop, tmp_path):
    target = Target(str(tmp_path / "app.db"))
    target.rows("CREATE TABLE alsoliked_popular AS SELECT 'mine' AS note")
    with pytest.raises(alsoliked.AlsolikedError, match="no column named item_id"):
        alsoliked.publish(shop, target.url)
    assert target.rows("SELECT * FROM alsoliked_popular") == [("mine",)]
    assert len(target.rows("SELECT * FROM sqlite_master")) == 1


def test_a_stores_own_file_is_refused(shop, tmp_path):
    alsoliked.connect(tmp_path / "shop.db").close()
    with pytest.raises(alsoliked.InputError, match="holds a store"):
        alsoliked.publish(shop, tmp_path / "shop.db")


@pytest.mark.parametrize("scheme", ["redis", "postgresql", "mysql"])
@pytest.mark.parametrize("password", [PASSWORD, f"{PASSWORD}/x"])
def test_a_failure_shows_no_password(shop, scheme, password):
    with pytest.raises(alsoliked.AlsolikedError) as failure:
        alsoliked.publish(shop, f"{scheme}://me:{password}@127.0.0.1:{free_port()}/0")
    assert PASSWORD not in str(failure.value)


def test_the_command_publishes_a_store(examples, tmp_path, redis_url):
    with alsoliked.connect(tmp_path / "shop.db", JACCARD) as store:
        store.import_events(examples / "shop.csv")
    done = command("publish", tmp_path / "shop.db", "--to", redis_url, "-n", 1)
    assert "recommendations 5" in done.stderr
    assert Target(redis_url).listed("recommendations", "ada") == ["Cinder"]

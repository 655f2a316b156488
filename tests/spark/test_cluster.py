"""Each answer from the cluster is held against one machine's: for kNN every row, rank and bit.

The tests share a file so that a parallel run, which deals out files or groups, starts one cluster.
"""

import datetime
import logging
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import alsoliked
from alsoliked import InputError, ItemKNN, UserKNN
from alsoliked.cli.app import application
from alsoliked.models.measures import MEASURES
from tests.helpers import assert_list, random_ratings

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]
RATINGS = pl.DataFrame(random_ratings(1, users=40, items=30, density=0.35))


def fit(data, *arguments, **options):
    import alsoliked.spark

    return alsoliked.spark.fit(data, *arguments, **options)


def both(spark, events, model, block_size=None, **options):
    there = fit(spark.createDataFrame(events.to_arrow()), model, block_size=block_size, **options)
    return there, alsoliked.fit(events, model, **options)


def assert_same(found, expected):
    found = found if isinstance(found, pl.DataFrame) else pl.DataFrame(found.toArrow())
    order = [expected.columns[0], "rank"]
    assert len(expected)
    assert_frame_equal(found.sort(order), expected.sort(order), check_exact=True)
    return expected


def assert_both(models, method, *arguments, **options):
    return assert_same(*(getattr(model, method)(*arguments, **options) for model in models))


def shop_events(count=420):
    """Repeats, guests, dislikes, returns and old events, with whole-number ids."""
    random = np.random.default_rng(2)
    kinds = ["view", "Purchase", "like", "dislike", "hide"]
    events = pl.DataFrame(
        {
            "customer_id": random.integers(0, 45, count),
            "sku": (random.random(count) ** 2 * 40).astype(int),
            "event": random.choice(kinds, count, p=[0.6, 0.2, 0.1, 0.05, 0.05]),
            "quantity": random.integers(-1, 4, count),
            "order_id": random.integers(0, 90, count),
            "time": [datetime.datetime(2024, 1, day) for day in random.integers(1, 30, count)],
        }
    )
    return events.with_columns(pl.col("customer_id").replace(0, None))


CATALOG = pl.DataFrame(
    {
        "item": range(42),
        "title": [f"Thing {number}" for number in range(42)],
        "category": ["tools", "toys", "food"] * 14,
        "group": [number // 6 for number in range(42)],
        "available": [number != 4 for number in range(42)],
        "unit price": [number / 2 for number in range(42)],
    }
)
SHOP_RULES = {"weights": {"view": 0.3}, "half_life": 10, "max_history": 10, "catalog": CATALOG}


@pytest.fixture(scope="module")
def on_ratings(spark):
    """Another model on the same blocks, which saves reading them for every measure."""
    from alsoliked.spark import SparkRecommender

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alsoliked.spark.sizing.WORTH_A_TASK", 1)
        first = fit(spark.createDataFrame(RATINGS.to_arrow()), ItemKNN())
    assert first._people.blocks.keys == 2
    with first:
        yield lambda model: (
            SparkRecommender(model, first._people, None, None, first._cache),
            alsoliked.fit(RATINGS, model),
        )


@pytest.mark.parametrize("measure", MEASURES)
def test_every_measure_gives_the_same_lists_under_both_models(on_ratings, measure):
    def check(kind):
        models = on_ratings(kind(measure=measure, neighbors="all", shrink=2))
        return assert_both(models, "recommend_all", 5)

    with ThreadPoolExecutor() as pool:
        by_item, by_user = pool.map(check, (ItemKNN, UserKNN))
    assert "item-knn" in by_item["source"] and "user-knn" in by_user["source"]


def test_a_measure_of_your_own_runs_on_the_executors(on_ratings):
    def lift(overlap, size_a, size_b, total):
        return overlap * total / (size_a * size_b)

    assert_both(on_ratings(ItemKNN(measure=lift, neighbors=6)), "similar_items_all", 6)


def test_similar_users_take_filters_and_pages(on_ratings):
    only, exclude = [f"u{number}" for number in range(0, 60, 2)], iter(["u2", "stranger"])
    there, here = on_ratings(UserKNN(measure="jaccard"))
    found = there.similar_users_all(4, offset=1, only=only, exclude=exclude)
    expected = assert_same(found, here.similar_users_all(4, offset=1, only=only, exclude="u2"))
    assert expected.select("user", "score").is_duplicated().any(), "there are no ties to break"


@pytest.mark.parametrize("kind", [ItemKNN, UserKNN])
def test_averages_go_past_the_pruning(on_ratings, kind):
    models = on_ratings(kind(measure="msd", neighbors=1, score="average"))
    lists = assert_both(models, "recommend_all", 20, fallback=False, include_seen=True)
    # Every item is within reach, but not even "buy again" offers one that its reader rated low.
    low = RATINGS.group_by("user").agg((pl.col("rating") < 3.5).sum()).rows()
    lengths = {user: min(20, RATINGS["item"].n_unique() - count) for user, count in low}
    assert dict(lists.group_by("user").len().rows()) == lengths
    assert min(lengths.values()) == 18


@pytest.fixture(scope="module")
def shop(spark):
    there, here = both(spark, shop_events(), ItemKNN(neighbors=3), 400, **SHOP_RULES)
    with there:
        yield there, here


def test_a_small_category_is_scored_from_the_data_and_then_filled(shop):
    filters = {"category": "toys", "exclude": [1], "max_per_group": 1, "offset": 1}
    lists = assert_both(shop, "recommend_all", 5, **filters)
    assert set(lists["source"]) == {"item-knn", "popular"}


def test_similar_items_go_deeper_than_the_table_and_by_basket(shop):
    assert_both(shop, "similar_items_all", 8, by="basket", max_per_group=2)


def test_each_category_has_a_place_and_one_variant_and_its_fields(shop):
    filters = {"category": ["toys", "food"], "where": "id != :gone", "values": {"gone": "2"}}
    lists = assert_both(shop, "similar_items_all", 3, fields=["unit price"], offset=1, **filters)
    assert lists["unit price"].equals(lists["similar"] / 2)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("recommend_all", {"diversity": 0.3}),
        ("similar_items_all", {"by": "content"}),
        ("buy_again_all", {}),
    ],
)
def test_what_does_not_run_on_spark_is_refused(shop, method, options):
    with pytest.raises(InputError, match="does not run on Spark"):
        getattr(shop[0], method)(**options)


def drifting_events(people=300, each=14):
    """Four tastes among items that come and go. Some are bought again, and orders take time."""
    random, count = np.random.default_rng(3), people * each
    user, day = np.arange(count) // each, random.integers(0, 100, count)
    item = ((day / 16 + random.exponential(1.5, count)).astype(int) * 4 + user % 4) % 40
    return pl.DataFrame(
        {
            "user": user,
            "item": np.where(random.random(count) < 0.2, random.integers(0, 40, count), item),
            "order_id": user * 100 + day // 2,
            "time": 1_700_000_000 + day * 86_400,
        }
    )


def assert_close(found, expected):
    """Sums over blocks round otherwise, and old moments are merged a little otherwise."""
    both = expected.join(pl.DataFrame(found.toArrow()), expected.columns[:2])
    assert len(both) > 0.99 * len(expected) > 0
    assert both["source"].equals(both["source_right"])
    np.testing.assert_allclose(both["score"], both["score_right"], rtol=0.01, atol=1e-4)
    return expected


@pytest.fixture(scope="module")
def default(spark):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alsoliked.spark.sizing.WORTH_A_TASK", 1)
        there, here = both(spark, drifting_events(), None, catalog=CATALOG.drop("group"))
    assert there._people.blocks.keys == 2
    with there:
        yield there, here


def test_no_model_means_the_default_with_what_it_learns_of_time(default):
    there, here = default
    assert there.model == here.model
    assert here.snapshot().engine.scorer.weights[2:6].all(), "nothing was learnt"
    lists = assert_close(there.recommend_all(42), here.recommend_all(42))
    assert set(lists["source"]) == {"ease", "trending"}
    assert 41 in lists["item"], "no new item came in by its catalogue entry"


@pytest.fixture(scope="module")
def served(default, tmp_path_factory):
    default[0].save(path := tmp_path_factory.mktemp("served") / "default.model")
    return alsoliked.load(path)


def test_a_saved_default_answers_carts_visits_and_trends_as_one_machine_does(default, served):
    for ask in (
        lambda model: model.recommend(items=[8, 12], n=5, explain=True),
        lambda model: model.up_next(items=[12, 8], n=5),
        lambda model: model.trending(5),
        lambda model: model.recommend("stranger", 5),
        lambda model: model.similar_items(8, 5, by="basket"),
        lambda model: model.similar_items(8, 5, by="content"),
    ):
        found, expected = ({each.id: each.score for each in ask(m)} for m in (served, default[1]))
        assert len(found) == 5
        assert found == pytest.approx(expected, rel=0.01)
    assert len(served.similar_items_all(200)) == len(served.similar_items_all(42)) > 42
    # All but the visit's own item and the unavailable one.
    assert len(served.up_next(items=[8], n=42)) == 40


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.buy_again(1),
        lambda model: model.history(1),
        lambda model: model.history(1, 5),
        lambda model: model.similar_users(1),
        lambda model: model.audience(8),
        lambda model: model.popular(days=7),
        lambda model: model.recommend_all(),
    ],
)
def test_a_saved_model_says_that_it_holds_no_people(served, ask):
    with pytest.raises(InputError, match="fitted on Spark and holds no people"):
        ask(served)


def test_lists_are_published_from_the_cluster_in_parts(default, served, tmp_path, monkeypatch):
    monkeypatch.setattr("alsoliked.spark.frames.ROWS_A_PART", 500)
    published = []
    for number, model in enumerate(default):
        path = tmp_path / f"{number}.db"
        counts = alsoliked.publish(model, path, 3, lists=["recommendations", "popular"])
        assert counts == {"recommendations": 900, "popular": 3}
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT user_id, item_id FROM alsoliked_recommendations"
            published.append(set(database.execute(query)))
    assert len(published[0] & published[1]) > 890
    assert list(alsoliked.publish(served, path, 3)) == ["similar_items", "popular"]


def test_what_comes_next_is_published_to_redis_in_parts(default, served, redis_url, monkeypatch):
    import redis

    monkeypatch.setattr("alsoliked.spark.frames.ROWS_A_PART", 500)
    there, here = default
    counts = alsoliked.publish(there, redis_url, 2, lists=["up_next", "trending"])
    assert counts == {"up_next": 600, "trending": 2}
    with redis.Redis.from_url(redis_url) as client:
        firsts = [
            int(client.zrevrange(f"alsoliked:up_next:{user}", 0, 0)[0]) for user in range(300)
        ]
    assert (
        np.mean([first == here.up_next(user, 1)[0].id for user, first in enumerate(firsts)]) > 0.98
    )


def test_a_catalogue_too_large_to_invert_is_solved_in_neighbourhoods(spark, monkeypatch):
    """With positions for an order. Each neighbourhood has room for all, so the answer is exact."""
    monkeypatch.setattr("alsoliked.models.ease.neighbourhoods.GROUP_SIZE", 64)
    random = np.random.default_rng(4)
    events = pl.DataFrame(
        {
            "user": np.arange(6000) // 10,
            "item": random.integers(0, 200, 6000),
            "position": np.arange(6000) % 10,
        }
    )
    # One megabyte holds the square of 170 items, where histories are short.
    frame = spark.createDataFrame(events.to_arrow())
    with fit(frame, memory_budget=1, block_size=8000) as there:
        assert_close(there.recommend_all(5), alsoliked.fit(events).recommend_all(5))


def test_the_defaults_short_lists_go_past_its_table(spark):
    there, here = both(spark, drifting_events(people=20, each=5), None, neighbors=1)
    lists = assert_close(
        there.recommend_all(12, fallback=False), here.recommend_all(12, fallback=False)
    )
    assert lists["rank"].max() > 5, "five items' one neighbour each made every list"


def test_user_knn_with_weights_goes_past_its_neighbours(spark):
    events = shop_events().drop("order_id")
    models = both(spark, events, UserKNN(neighbors=2), **SHOP_RULES)
    lists = assert_both(models, "recommend_all", 16, category=["toys", "food"])
    assert set(lists["source"]) == {"user-knn", "popular"}


def test_a_block_of_equal_values_rounds_as_the_whole_does(spark):
    """All are views but one, so the kernel adds them up, where a block alone would count them."""
    rows = [(f"u{user}", f"i{item}", "view") for user in range(30) for item in range(user % 7, 9)]
    events = pl.DataFrame([*rows, ("u0", "z", "purchase")], ["user", "item", "type"], orient="row")
    assert_both(both(spark, events, ItemKNN()), "similar_items_all")


def test_items_whose_people_fit_no_task_are_compared_as_the_people_go_by(on_ratings, monkeypatch):
    monkeypatch.setattr("alsoliked.spark.sizing.Sizing.blocks", lambda *_: 3)
    models = on_ratings(ItemKNN(measure="rp3beta", neighbors=1))
    lists = assert_both(models, "recommend_all", 15, exclude=["i3"], fallback=False)
    assert models[0]._by["user"].vectors.matrix.streamed
    assert lists["rank"].max() == 15, "no list went past the table"


def test_many_blocks_are_combined_on_the_executors(on_ratings, monkeypatch):
    monkeypatch.setattr("alsoliked.spark.shuffle.MOST_TO_COLLECT", 1)
    assert_both(on_ratings(ItemKNN(measure="bm25")), "similar_items_all")


def test_a_saved_model_answers_for_carts_and_items_from_its_table(
    spark, examples, tmp_path, capsys
):
    frame = spark.createDataFrame(pl.read_csv(examples / "shop.csv").to_arrow())
    with fit(frame, ItemKNN(measure="jaccard", shrink=0)) as model:
        model.save(tmp_path / "shop.model")
    loaded = alsoliked.load(tmp_path / "shop.model")
    assert loaded.users == []
    assert_list(loaded.similar_items("Aster"), {"Brine": 1 / 2, "Cinder": 1 / 2, "Dune": 1 / 3})
    cart = loaded.recommend(items=["Aster", "Brine"], fallback=False)
    assert_list(cart, {"Cinder": 1, "Dune": 1 / 3})
    assert loaded.recommend("stranger") == alsoliked.fit(examples / "shop.csv").popular()
    run("recommend", tmp_path / "shop.model", "--user", "stranger")
    assert loaded.popular()[0].id in capsys.readouterr().out


def test_a_saved_model_keeps_its_catalogue_and_baskets_and_stops_at_its_table(shop, tmp_path):
    there, here = shop
    there.save(tmp_path / "shop.model")
    loaded = alsoliked.load(tmp_path / "shop.model")
    for by in ("user", "basket"):
        stored, deeper = (
            model.similar_items(0, 30, by=by, max_per_group="all") for model in (loaded, here)
        )
        assert 0 < len(stored) <= 3 < len(deeper)
        assert stored == deeper[: len(stored)]
        assert stored[0].title.startswith("Thing")


def test_ids_are_cleaned_across_partitions_and_null_ones_reported(spark, caplog):
    # Each partition alone would settle the `.0` otherwise than the whole does.
    rows = [("1.0", "7.0"), ("2.0", "7.0"), ("2.0", "8.0"), ("1.0", "9.0"), (None, "8.0")]
    rows += [(" e\u0301", "8.0"), ("\u00e9", "9.0"), ("2.0", None), ("  ", "9.0"), ("NA", "7.0")]
    events = pl.DataFrame(rows, ["user", "item"], orient="row")
    frame = spark.createDataFrame(
        spark.sparkContext.parallelize(rows, 2), "user string, item string"
    )
    with caplog.at_level(logging.WARNING, "alsoliked"):
        model = fit(frame, "item-knn")
    assert "Skipped 3 of 10 rows in the frame: 2 blank user, 1 blank item." in caplog.text
    lists = assert_same(model.recommend_all(), alsoliked.fit(events, "item-knn").recommend_all())
    assert set(lists["user"]) == {"1.0", "2.0", "\u00e9", "NA"}
    assert set(lists["item"]) == {"7", "8", "9"}


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("select 1 who, 2 item", {}, "cannot tell which column is the user, among: who, item"),
        ("select 1 user, array(2) item", {}, "Explode it first"),
        ("select 1 user, 2 item", {"item_column": "itme"}, 'no column "itme".*mean "item"'),
        ("select 1 user, 2 item, 3 item", {}, 'two columns named "item"'),
        ("select 1 user, 2 item", {"separator": ";"}, "separator does not apply on Spark"),
        ("select int(null) user, 2 item", {}, "No usable rows in the frame. Skipped: 1 blank user"),
        ("select 1 user, 2 item where false", {}, "There are no rows in the frame"),
        ("select struct(1 id) user, 2 item, 'x' rating", {}, 'row 1: rating "x" is not a number'),
        ("select id user, 2 item, 5 + id * 45000 time from range(0, 2, 1, 2)", {}, "time_unit"),
    ],
)
def test_bad_input_is_named(spark, query, options, message):
    with pytest.raises(InputError, match=message):
        fit(spark.sql(query), "item-knn", **options)


def run(*arguments):
    application([arguments[0]])(list(map(str, arguments)), standalone_mode=False)


def test_the_command_line_takes_and_gives_parquet_folders(spark, cluster, tmp_path):
    source = tmp_path / "events"
    source.mkdir()
    # The later file is the larger, which Spark reads first, and it changes its mind on some.
    RATINGS.head(60).with_columns(rating=5.5 - pl.col("rating")).write_parquet(source / "9.parquet")
    RATINGS.write_parquet(source / "10.parquet")
    here = alsoliked.fit(str(source / "*.parquet"), ItemKNN(measure="cosine"))
    flags = source, "--spark", cluster.url, "--measure", "cosine", "--output"
    for command, more, expected in [
        (
            "recommend",
            ["--exclude", "i1", "--no-fallback"],
            here.recommend_all(exclude="i1", fallback=False),
        ),
        ("similar-items", ["-n", 3], here.similar_items_all(3)),
        ("similar-users", ["--offset", 2], here.similar_users_all(offset=2)),
    ]:
        run(command, *flags, tmp_path / command, "--all", *more)
        assert_same(pl.read_parquet(tmp_path / command / "*.parquet"), expected)
    run("fit", *flags, tmp_path / "items.model")
    assert alsoliked.load(tmp_path / "items.model").similar_items("i1") == here.similar_items("i1")


def test_no_folder_is_passed_over_and_its_name_keeps_an_id_as_written(spark, tmp_path):
    for folder in ("plain", "plain/2024", "keyed/item=007", "keyed/item=7"):
        (tmp_path / folder).mkdir(parents=True)
        columns = {"user": ["ada"]} | ({} if "=" in folder else {"item": [folder]})
        pl.DataFrame(columns).write_parquet(tmp_path / folder / "part.parquet")
    assert fit(tmp_path / "plain", "item-knn").items == ["plain", "plain/2024"]
    assert fit(tmp_path / "keyed", "item-knn").items == ["007", "7"]


def test_a_partition_is_read_as_the_whole_column_is(spark):
    rows = [("a", "x", 5.0, "25/02/2024"), ("a", "y", 4.0, "26/02/2024")]
    rows += [("b", "x", 4.0, "01/02/2024"), ("b", "z", 5.0, "01/02/2024")]
    rows += [("c", "y", None, "03/02/2024"), ("c", "z", None, "03/02/2024")]
    schema = "user string, item string, value double, date string"
    frame = spark.createDataFrame(spark.sparkContext.parallelize(rows, 3), schema)
    here = alsoliked.fit(pl.DataFrame(frame.toArrow()), "item-knn", half_life=9)
    assert_both((fit(frame, "item-knn", half_life=9), here), "recommend_all")


def amounts_in_partitions(spark, *amounts):
    """A partition for each amount, which one person paid for two items."""
    rows = [(f"u{n}", item, text) for n, text in enumerate(amounts) for item in ("x", f"y{n}")]
    parts = spark.sparkContext.parallelize(rows, len(amounts))
    return spark.createDataFrame(parts, "user string, item string, amount string")


@pytest.mark.parametrize(
    ("texts", "numbers"), [(["1.234", "2,5"], [1234, 2.5]), (["1,234", "2.5"], [1234, 2.5])]
)
def test_one_partitions_decimal_mark_settles_anothers_numbers(spark, texts, numbers):
    frame = amounts_in_partitions(spark, *texts)
    plain = pl.DataFrame(frame.toArrow()).with_columns(amount=np.repeat(numbers, 2))
    assert_both((fit(frame, "item-knn"), alsoliked.fit(plain, "item-knn")), "recommend_all")


def test_a_number_that_another_partition_puts_in_doubt_is_refused(spark):
    with pytest.raises(InputError, match=r'"1\.200" could have a decimal mark .* --decimal-mark'):
        fit(amounts_in_partitions(spark, "1.200", "2"), "item-knn")


def test_a_cancelled_order_is_left_out_though_its_lines_lie_apart(spark, caplog):
    rows = [("a", "x", "11", "cancelled"), ("b", "z", "12", "paid"), ("a", "y", "11", None)]
    rows += [("b", "w", "12", None)]
    parts = spark.sparkContext.parallelize(rows, 3)
    frame = spark.createDataFrame(parts, "user string, item string, order_id string, status string")
    assert fit(frame, "item-knn").items == ["w", "z"]
    assert "Skipped 2 of 4 rows in the frame: 2 cancelled." in caplog.text


def test_an_order_that_a_later_export_refunds_is_left_out(spark, tmp_path):
    for day, status in (("01", "completed"), ("02", "refunded")):
        rows = [("a", "x", 1, status), ("b", f"y{day}", int(day) + 1, "completed")]
        export = pl.DataFrame(rows, ["user", "item", "order_id", "status"], orient="row")
        export.write_parquet(tmp_path / f"orders-{day}.parquet")
    here = alsoliked.fit(str(tmp_path / "*.parquet"), "item-knn")
    assert fit(tmp_path, "item-knn").items == here.items == ["y01", "y02"]


def test_a_line_in_several_exports_counts_once(spark, tmp_path, caplog):
    rows = [
        ("a", "x", 1, 2),
        ("a", "y", 1, 1),
        ("b", "x", 2, 1),
        ("b", "z", 2, 1),
        ("b", "x", 3, 1),
    ]
    lines = pl.DataFrame(rows, ["user", "item", "order_id", "quantity"], orient="row")
    lines[:3].write_parquet(tmp_path / "orders-1.parquet")
    lines[1:].write_parquet(tmp_path / "orders-2.parquet")
    assert_both((fit(tmp_path, "item-knn"), alsoliked.fit(lines, "item-knn")), "similar_items_all")
    assert "2 replaced by a later export" in caplog.text


def test_lines_that_are_regrouped_by_order_keep_their_sequence(spark, tmp_path):
    """Each pair is rated in two orders, with no time, so the later file must win."""
    for name, flip in (("9", 5.5 - pl.col("rating")), ("10", pl.col("rating"))):
        row = pl.int_range(pl.len())
        status = (
            pl.when(row % 7 == int(name) % 7).then(pl.lit("refunded")).otherwise(pl.lit("paid"))
        )
        order = pl.format("{}-{}", pl.lit(name), row)
        RATINGS.with_columns(rating=flip, order_id=order, order_status=status).write_parquet(
            tmp_path / f"{name}.parquet"
        )
    here = alsoliked.fit(str(tmp_path / "*.parquet"), "item-knn")
    there = fit(tmp_path, "item-knn", block_size=8 * len(RATINGS))
    assert_both((there, here), "similar_items_all")


OVER_CONNECT = """
import pathlib, sys, alsoliked.spark
url, folder = sys.argv[1:]
model = alsoliked.spark.fit(f"{folder}/events", alsoliked.ItemKNN(neighbors=3), master=url)
# What the executors hold must be used, though each query sends its plan anew.
for file in pathlib.Path(folder).glob("events/*/*.parquet"):
    file.write_bytes(bytes(file.stat().st_size))
model.recommend_all(20).write.parquet(f"{folder}/lists")
model.unpersist()
spark = alsoliked.spark.session(url)
# As for a table too large for a query, each task's function now goes as a file.
alsoliked.spark.tasks.MOST_BYTES_IN_A_QUERY = 0
with alsoliked.spark.fit(spark.read.parquet(f"{folder}/lists").select("user", "item")) as default:
    print(alsoliked.publish(default, f"{folder}/lists.db", 1, lists="recommendations"))
try:
    alsoliked.spark.fit(f"{folder}/nowhere")
except alsoliked.InputError as error:
    print(error)
"""


def test_it_runs_through_spark_connect_with_no_java(spark, tmp_path):
    events = RATINGS.filter(pl.col("user").is_in(["u1", "u2", "u3", "u4", "u5"])).with_columns(
        user=pl.col("user").str.replace("u", "00"),
        order_id=pl.int_range(pl.len()),
        order_status=pl.lit("paid"),
    )
    events[0, "order_status"] = "cancelled"
    for (user,), own in events.group_by("user"):
        (tmp_path / "events" / f"user={user}").mkdir(parents=True)
        own.drop("user").write_parquet(tmp_path / "events" / f"user={user}" / "part.parquet")
    url = f"sc://127.0.0.1:{spark.conf.get('spark.connect.grpc.binding.port')}"
    line = [sys.executable, "-c", OVER_CONNECT, url, tmp_path]
    no_java = os.environ | {"JAVA_HOME": str(tmp_path)}
    done = subprocess.run(line, capture_output=True, text=True, env=no_java)
    assert done.returncode == 0, done.stderr
    expected = alsoliked.fit(events, ItemKNN(neighbors=3)).recommend_all(20)
    assert_same(pl.read_parquet(tmp_path / "lists" / "*.parquet"), expected)
    assert "{'recommendations': 5}\nThere is no file or folder" in done.stdout


def test_a_path_that_is_missing_or_not_parquet_is_named(spark, examples, tmp_path):
    with pytest.raises(InputError, match=r"There is no file or folder .*nowhere"):
        fit(tmp_path / "nowhere", "item-knn")
    with pytest.raises(InputError, match=r"shop\.csv is not Parquet"):
        fit(examples / "shop.csv", "item-knn")
    with pytest.raises(InputError, match="no Parquet files"):
        fit(tmp_path)
    for name, user in (("a", 1), ("b", "ada")):
        pl.DataFrame({"user": [user], "item": ["x"]}).write_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(InputError, match="give one column different types"):
        fit(tmp_path)


def test_an_error_of_ours_in_a_task_reaches_the_driver_whole(spark):
    from alsoliked.spark.failures import explained
    from alsoliked.spark.tasks import mapped

    def fail(_):
        raise InputError("Two\nlines.")

    with pytest.raises(InputError, match=r"^Two\nlines\.$"), explained():
        mapped(spark.range(0, 1, 1, 1), fail, "a int").toArrow()


def test_a_worker_killed_in_the_middle_of_a_job_changes_no_result(spark, cluster):
    """Last, as it leaves one worker. That must read and weigh again what the other held."""
    from benchmarks.standalone import kill

    there, here = both(spark, RATINGS, ItemKNN(measure="cosine"), block_size=len(RATINGS) // 2)
    lists, tracker = there.similar_items_all(), spark.sparkContext.statusTracker()

    def stages():
        return filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))

    def half_done():
        return any(2 <= stage.numCompletedTasks <= stage.numTasks - 3 for stage in stages())

    with ThreadPoolExecutor() as pool:
        job = pool.submit(lists.toArrow)
        while not half_done():
            assert not job.done(), "the job ended before a worker could be killed"
            time.sleep(0.005)
        kill(cluster.workers[0])
        assert not job.done()
        assert_same(pl.DataFrame(job.result()), here.similar_items_all())
    assert len(tracker.getExecutorInfos()) == 2, "the driver and one executor are left"


def test_visitors_unrated_marks_and_restarting_orders_are_read_as_on_one_machine(spark):
    row = pl.int_range(pl.len())
    events = RATINGS.with_columns(
        user=pl.when(row % 7 > 0).then("user"),
        session_id=row % 5,
        order_number=row % 2,
        rating=pl.when(row % 3 > 0).then("rating").otherwise(-1),
    )
    models = both(spark, events, ItemKNN(measure="jaccard"))
    assert "visitor:0" in assert_both(models, "recommend_all")["user"]
    assert_both(models, "similar_items_all", by="basket")

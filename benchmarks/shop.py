"""Fields, rules and shelves against their targets.

python -m benchmarks.shop prepare [SHOP]   # fit and save, once
python -m benchmarks.shop speed SHOP       # complete-journey or 500k
python -m benchmarks.shop narrow SHOP      # a filter that passes 1%, beside implicit
python -m benchmarks.shop strangers        # by country, on Online Retail
python -m benchmarks.shop variety [PLOT]   # diversity against NDCG
"""

import sys
import time
from functools import partial

import numpy as np
import polars as pl
import scipy.sparse

import alsoliked
from alsoliked.kernels.weighing import BLOCKED, SEEN
from alsoliked.models.scorer import Scorer
from alsoliked.ranking.stages.pipeline import Query, page_for_one
from alsoliked.ranking.stages.request import for_items
from benchmarks import tasks
from benchmarks.datasets import DATA, cached
from benchmarks.timing import median_call

SHOPS = ("complete-journey", "500k")
PEOPLE_ASKED = 300


def complete_journey():
    """Its 92,331 products. One that was never sold gets the price of a random one that was."""
    task = tasks.future("complete-journey")
    sales = pl.read_parquet(DATA / "complete-journey/transactions.parquet").filter(
        pl.col("quantity") > 0
    )
    prices = sales.group_by("product_id").agg(
        price=(pl.col("sales_value") / pl.col("quantity")).median().round(2)
    )
    products = pl.read_parquet(DATA / "complete-journey/products.parquet")
    others = prices["price"].sort().sample(len(products), with_replacement=True, seed=0)
    catalog = products.join(prices, on="product_id", how="left", maintain_order="left").select(
        item="product_id",
        title="product_type",
        category="product_category",
        brand="brand",
        price=pl.col("price").fill_null(others),
        image=pl.format("{}.jpg", "product_id"),
    )
    return task, catalog


def half_a_million(items=500_000, people=60_000, seed=0):
    """Seeded: people of about 20 items each, from two of 2,000 aisles, with a heavy tail."""
    random, aisle = np.random.default_rng(seed), items // 2000
    owners = np.arange(people).repeat(random.lognormal(2.7, 0.8, people).astype(int) + 2)
    aisles = (2000 * random.random((people, 2)) ** 1.5).astype(int)
    places = (aisle * random.random(len(owners)) ** 3).astype(int)
    chosen = aisles[owners, random.integers(0, 2, len(owners))] * aisle + places
    events = pl.DataFrame({"user": owners, "item": chosen}).unique(maintain_order=True)
    is_held = pl.Series(random.random(len(events)) < 0.1)
    catalog = pl.DataFrame(
        {
            "item": np.arange(items),
            "category": np.arange(items) // aisle,
            "brand": random.integers(0, 500, items),
            "price": random.lognormal(3, 1, items).round(2),
        }
    ).with_columns(
        category=pl.format("aisle-{}", "category"),
        brand=pl.format("brand-{}", "brand"),
        image=pl.format("{}.jpg", "item"),
    )
    return tasks.Task(events.filter(~is_held), events.filter(is_held)), catalog


def opened(name):
    task, catalog = complete_journey() if name == "complete-journey" else half_a_million()
    path = cached(
        f"shop-{name}.model", lambda to: alsoliked.fit(task.train, catalog=catalog).save(to)
    )
    shop = alsoliked.load(path)
    users = np.random.default_rng(0).choice(shop.users, PEOPLE_ASKED, replace=False).tolist()
    return shop, task, catalog, users


def medians(calls, arguments, rounds=3):
    """Median seconds of each call, in alternating rounds after one to warm up."""
    times = [
        {name: median_call(call, arguments) for name, call in calls.items()}
        for _ in range(rounds + 1)
    ]
    return {name: float(np.median([each[name] for each in times[1:]])) for name in calls}


def verdict(job, ours, yardstick, name, most):
    met = "met" if ours <= most * yardstick else "MISSED"
    print(
        f"{job}: {ours * 1e6:,.0f} us, {ours / yardstick:.2f}x {name} ({yardstick * 1e6:,.0f} us; "
        f"at most {most}x, {met})",
        flush=True,
    )


def speed(name):
    shop, _, catalog, users = opened(name)
    prices, random = catalog["price"].to_numpy(), np.random.default_rng(1)
    half, items = float(np.median(prices)), catalog["item"].to_list()
    fresh = (half + step * 1e-7 for step in range(10**9))
    looked_at = {user: [shop.history(user)[0].id] for user in users}
    offered = {user: [r.id for r in shop.recommend(user, 100)][::-1] for user in users}
    anything = {user: [items[n] for n in random.integers(0, len(items), 100)] for user in users}
    shop.set_shelf("cheap", where=f"price < {half}")
    shop.set_shelf("yours")
    shop.set_shelf("similar", ask="similar_items")
    shop.set_shelf("popular", ask="popular")
    three = ["price", "brand", "image"]
    seconds = medians(
        {
            "plain": shop.recommend,
            "where": partial(
                shop.recommend, where="price < :top", values={"top": half}, fields=three
            ),
            "filtered": partial(shop.recommend, where=f"price < {half}"),
            "new": lambda user: shop.recommend(user, where=f"price < {next(fresh):.7f}"),
            "numpy": lambda _: prices < next(fresh),
            "diversity": partial(shop.recommend, diversity=0.3),
            "home": lambda user: shop.shelves(["cheap", "yours", "popular"], user),
            "product": lambda user: shop.shelves(
                ["similar", "yours", "popular"], user, items=looked_at[user]
            ),
            "rank": lambda user: shop.rank(user, offered[user]),
        },
        users,
    )
    plain = partial(verdict, yardstick=seconds["plain"], name="a plain recommend")
    plain("A repeated where, with three fields", seconds["where"], most=2)
    allowance = 1.5 * seconds["numpy"] + seconds["filtered"]
    verdict("A where never seen", seconds["new"], allowance, "1.5 x NumPy's mask plus the list", 1)
    plain("diversity", seconds["diversity"], most=5)
    plain("Three shelves of a home page", seconds["home"], most=5)
    plain("Three shelves of a product page", seconds["product"], most=5)
    plain("rank of a person's best 100", seconds["rank"], most=2)
    any_hundred = medians({"": lambda user: shop.rank(user, anything[user])}, users[:15], 1)[""]
    plain("rank of 100 random items", any_hundred, most=2)
    for user in users[:10]:
        for given in (offered[user], anything[user]):
            listed = [r.id for r in shop.recommend(user, 100, only=given, include_seen=True)]
            assert [r.id for r in shop.rank(user, given)][: len(listed)] == listed
    audience(shop, [looked_at[user][0] for user in users[:5]])


def audience(shop, items):
    """Beside scoring everyone in bulk on one thread, as the engine would for their lists."""
    data, scorer = shop.snapshot().data, shop.snapshot().engine.scorer
    shop.audience(items[0])
    ours, started = median_call(lambda item: shop.audience(item, 1000), items), time.perf_counter()
    every = Scorer.audience(
        scorer, data.preferences.histories, data.items.find(items[0]), BLOCKED | SEEN
    )
    verdict("audience", ours, time.perf_counter() - started, "scoring everyone", 0.1)
    expected = np.sort(every[every > 0])[::-1][:1000]
    assert np.allclose([r.score for r in shop.audience(items[0], 1000)], expected, rtol=1e-4)


def lists_of(lists):
    rows = [(user, item, rank) for user, own in lists.items() for rank, item in enumerate(own, 1)]
    return pl.DataFrame(rows, ["user", "item", "rank"], orient="row")


def narrow(name):
    """All that pass are scored twice: by the model, and by item similarity with nothing pruned."""
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import CosineRecommender

    shop, task, catalog, users = opened(name)
    # Many items share a price, so take the band that is nearest to 1%.
    prices = catalog["price"]
    bands = [(prices.quantile(q), prices.quantile(q + 0.01)) for q in np.arange(0.3, 0.7, 0.01)]
    low, high = min(bands, key=lambda band: abs(prices.is_between(*band, "right").mean() - 0.01))
    where = f"price > {low} and price <= {high}"
    passing = catalog.filter(pl.col("price") > low, pl.col("price") <= high)["item"]
    print(f"{where} passes {len(passing) / len(catalog):.2%}")
    answers = task.answers.filter(pl.col("item").is_in(passing.implode()))
    judged = answers["user"].unique().sort().to_list()
    judged, data = judged[:400], shop.snapshot().data
    answers = answers.filter(pl.col("user").is_in(judged))
    similarity, allowed = shop.snapshot().engine.item_similarity(), np.zeros(len(data.items), bool)
    allowed[data.items.find_all(passing.to_list())] = True
    numbers = np.flatnonzero(allowed)

    def by_model(user):
        seen = {reason.id for reason in shop.history(user)}
        return [r.id for r in shop.rank(user, [item for item in passing if item not in seen], 10)]

    def by_similarity(user):
        history = shop.snapshot().history(user)
        scores = history.preferences @ similarity.between(history.items, numbers)
        scores[np.isin(numbers, history.items)] = -1
        return [data.items.labels[n] for n in numbers[np.argsort(-scores)[:10]]]

    def by_pruned_similarity(user):
        snapshot, history = shop.snapshot_for(user)
        request = for_items(snapshot, 10, {"where": where}, strict=True)
        query = Query(snapshot.engine.similar_items, request, BLOCKED | SEEN, snapshot.popularity)
        return [data.items.labels[number] for number in page_for_one(query, history)[0]]

    ways = {
        "the default model": lambda user: [r.id for r in shop.recommend(user, where=where)],
        "the same, ranking all that pass": by_model,
        "item similarity's table": by_pruned_similarity,
        "item similarity, unpruned": by_similarity,
    }
    for label, listed in ways.items():
        ndcg = tasks.scores(lists_of({user: listed(user) for user in judged}), answers)["ndcg"]
        print(f"NDCG@10 for {len(judged)} people, {label}: {ndcg:.4f}", flush=True)
    starts, columns, _ = data.preferences.histories.liked
    shape = len(data.users), len(data.items)
    matrix = scipy.sparse.csr_matrix((np.ones(len(columns)), columns, starts), shape)
    rows = {user: (n := data.users.find(user), matrix[n]) for user in users}
    ids = data.items.find_all(passing.to_list())
    peers = {"cosine": CosineRecommender(K=100), "ALS": AlternatingLeastSquares(iterations=1)}
    calls = {"ours": partial(shop.recommend, where=where)}
    for label, peer in peers.items():
        peer.fit(matrix, show_progress=False)
        calls[label] = lambda user, peer=peer: peer.recommend(*rows[user], items=ids)
    seconds = medians(calls, users[:100], 1)
    for label in peers:
        verdict("A where that passes 1%", seconds["ours"], seconds[label], f"implicit's {label}", 1)


def strangers():
    """People from outside the UK whose first order comes after the cut, by time."""
    events = tasks.likes("online-retail")
    people = pl.read_csv(DATA / "online-retail/all.csv.gz", infer_schema=False)
    people = people.select(user=pl.col("CustomerID").cast(float).cast(int), Country="Country")
    people = people.drop_nulls().unique("user", keep="first")
    for share in (0.5, 0.7, 0.8, 0.9):
        is_before = pl.col("time") < events["time"].sort()[int(len(events) * share)]
        train = events.filter(is_before)
        abroad = people.filter(pl.col("Country") != "United Kingdom").join(
            train, on="user", how="anti"
        )
        answers = events.join(abroad, on="user", how="semi").select(tasks.PAIR).unique()
        shop, judged = alsoliked.fit(train, users=people), answers["user"].unique()
        everyone = [r.id for r in shop.recommend(user_fields={})]
        lists = {user: [r.id for r in shop.recommend(user)] for user in judged}
        ours, plain = (
            tasks.scores(lists_of(each), answers)["ndcg"]
            for each in (lists, dict.fromkeys(judged, everyone))
        )
        print(
            f"Cut at {share:.0%}, {len(judged)} strangers: NDCG@10 {ours:.3f} by country, "
            f"{plain:.3f} for everyone, {ours / plain:.2f}x (target 2x)"
        )


def variety(plot=None):
    """On Online Retail's future, with its descriptions for content."""
    from alsoliked.evaluation.variety import variety_of

    task = tasks.future("online-retail")
    rows = pl.read_csv(DATA / "online-retail/all.csv.gz", infer_schema=False)
    catalog = rows.select(item="StockCode", title="Description").drop_nulls()
    catalog = catalog.unique("item", keep="first", maintain_order=True)
    shop = alsoliked.fit(task.train, catalog=catalog.join(task.train, on="item", how="semi"))
    data, points = shop.snapshot().data, []
    for diversity in (0, 0.1, 0.2, 0.3, 0.4, 0.5, 1):
        frame = shop.recommend_all(diversity=diversity).join(task.answers, on="user", how="semi")
        items = data.items.find_all(frame.sort("user", "rank")["item"].to_list())
        lists = np.arange(0, len(items) + 1, 10), items
        ndcg = tasks.scores(frame.select("user", "item", "rank"), task.answers)["ndcg"]
        points.append((diversity, float(np.nanmean(variety_of(data, *lists))), ndcg))
        print("diversity {}: variety {:.3f}, NDCG@10 {:.4f}".format(*points[-1]))
    if plot:
        draw(points, plot)


def draw(points, path):
    from matplotlib.figure import Figure

    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*list(zip(*points, strict=True))[1:], "o-")
    for diversity, *place in points:
        axes.annotate(f"{diversity:g}", place, (5, 5), textcoords="offset points")
    axes.set(xlabel="Variety", ylabel="NDCG@10", title="Each point is a value of diversity")
    axes.set_ylim(0, 1.2 * points[0][2])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def prepare(*names):
    for name in names or SHOPS:
        opened(name)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (prepare, speed, narrow, strangers, variety)}
    jobs[sys.argv[1]](*sys.argv[2:])

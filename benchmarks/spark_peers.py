"""Neighbours and lists as Spark users compute them today, each written to be as quick as it can."""

import polars as pl
from pyspark.ml.recommendation import ALS
from pyspark.mllib.linalg import SparseVector
from pyspark.mllib.linalg.distributed import RowMatrix
from pyspark.sql import Window
from pyspark.sql import functions as sql

# Each pair is counted once and then turned round, which halves the join's output.
SELF_JOIN = """
    with sizes as (select item, count(*) size from {events} group by item),
    pairs as (
        select a.item a, b.item b, count(*) shared
        from {events} a join {events} b on a.user = b.user and a.item < b.item
        group by a.item, b.item
    ),
    scored as (
        select inline(array(struct(a item, b similar), struct(b item, a similar))),
            shared / sqrt(x.size * y.size) score
        from pairs join sizes x on a = x.item join sizes y on b = y.item
    )
    select item, score from (
        select *, row_number() over (partition by item order by score desc, similar) rank
        from scored
    ) where rank <= {n}
"""


def als(events, rank):
    """MLlib's implicit ALS, with its usual ten rounds and a block for each core."""
    cores = events.sparkSession.sparkContext.defaultParallelism
    blocks = {"numUserBlocks": cores, "numItemBlocks": cores}
    model = ALS(rank=rank, implicitPrefs=True, alpha=20, regParam=0.05, seed=0, **blocks)
    return model.fit(events.withColumn("rating", sql.lit(1.0)))


def unseen_lists(model, events, n):
    """`user, item, rank`. MLlib cannot leave out what was seen, so it is asked for more."""
    found = model.recommendForAllUsers(5 * n).select("user", sql.inline("recommendations"))
    rank = sql.row_number().over(Window.partitionBy("user").orderBy(sql.desc("rating")))
    found = found.join(events, ["user", "item"], "anti")
    return found.select("user", "item", rank.alias("rank")).where(f"rank <= {n}")


def self_join(events, n):
    """`item, score` for each item's nearest n."""
    return pl.DataFrame(events.sparkSession.sql(SELF_JOIN, events=events, n=n).toArrow())


def column_similarities(events, width):
    """Every similarity, exactly. They stay in the JVM, and are spared the cut to the nearest n."""
    cores = events.sparkSession.sparkContext.defaultParallelism
    histories = events.repartition(4 * cores, "user").groupBy("user").agg({"item": "collect_list"})
    rows = histories.rdd.map(lambda row: SparseVector(width, sorted(row[1]), [1.0] * len(row[1])))
    matrix = RowMatrix(rows, numCols=width).columnSimilarities()
    matrix._java_matrix_wrapper._java_model.entries().count()
    return matrix


def nearest_in(matrix, n):
    """`item, score` for each item's nearest n, from `column_similarities` of a small set."""
    entries = matrix.entries.flatMap(lambda e: [(e.i, e.value), (e.j, e.value)]).collect()
    scores = pl.DataFrame(entries, ["item", "score"], orient="row")
    return scores.sort("score", descending=True).group_by("item").head(n)

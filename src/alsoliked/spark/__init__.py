"""The default model and kNN on Spark, for events that outgrow one machine.

model = alsoliked.spark.fit(events_df)
model.recommend_all(n=10)
"""

from alsoliked.errors import import_extra

# PySpark asks for pandas before it runs any Arrow function.
for _module in ("pyspark", "pyarrow", "pandas"):
    import_extra(_module, "spark")

from alsoliked.spark.fitting import fit  # noqa: E402
from alsoliked.spark.recommender import SparkRecommender  # noqa: E402
from alsoliked.spark.sessions import session  # noqa: E402

__all__ = ["SparkRecommender", "fit", "session"]

"""RecTools' SASRec on Beauty's next item, trained for a number of seconds.

RecTools needs an environment of its own, with `rectools[torch]`, Polars and PyArrow:

    python -m benchmarks.sasrec SECONDS
"""

import logging
import sys
import warnings
from datetime import timedelta

import polars as pl
from pytorch_lightning import Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

from benchmarks import tasks


def main(seconds):
    task = tasks.next_item("beauty")
    moment = pl.from_epoch("position", "d").cast(pl.Datetime("ns"))
    events = task.train.select(user_id="user", item_id="item", weight=1.0, datetime=moment)
    dataset = Dataset.construct(events.to_pandas())

    def trainer():
        quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
        return Trainer(max_time=timedelta(seconds=seconds), max_epochs=-1, **quiet)

    seed_everything(0)
    # Short windows and sampled negatives give it the most epochs in the time.
    sizes = {"n_factors": 64, "n_blocks": 2, "n_heads": 2, "session_max_len": 20, "lr": 0.003}
    model = SASRecModel(**sizes, loss="sampled_softmax", n_negatives=64, get_trainer_func=trainer)
    model.fit(dataset)
    found = model.recommend(task.answers["user"].to_numpy(), dataset, 10, filter_viewed=True)
    lists = pl.from_pandas(found).select(user="user_id", item="item_id", rank="rank")
    print(f"{model.fit_trainer.current_epoch} epochs:", tasks.scores(lists, task.answers))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    main(float(sys.argv[1]))

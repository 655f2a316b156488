"""A user's own model: a subclass of `Model` whose `table` says what each item adds to each."""

import numpy as np
from scipy.sparse import csr_array

from alsoliked.errors import InputError
from alsoliked.kernels.arrays import CSR
from alsoliked.models.engine import Engine
from alsoliked.models.item_table import ItemTable
from alsoliked.models.scorer import Scorer


def fit(engine: Engine) -> Scorer:
    model, data, width = engine.model, engine.data, len(engine.data.items)

    def build() -> CSR:
        liked = data.preferences.for_tables.histories.liked
        table = csr_array(model.table(csr_array(liked[::-1], (liked.height, width), copy=True)))
        if table.shape != (width, width) or not np.isfinite(table.data).all():
            raise InputError(
                f"The table of {model.name} must be {width:,} x {width:,} finite numbers."
            )
        table.sum_duplicates()
        starts, items = table.indptr.astype(np.int64), table.indices.astype(np.int32)
        return CSR(starts, items, table.data.astype(np.float32))

    return ItemTable(model.name, data.keep_csr("custom", build), width, engine.item_similarity)

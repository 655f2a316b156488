"""The catalogue as TF-IDF vectors, so that items can be compared by what is said of them."""

import functools
import re

import numpy as np

from alsoliked.data.catalog import Catalog, fold, folded
from alsoliked.data.ids import Ids
from alsoliked.kernels.arrays import CSR
from alsoliked.kernels.sparse import row_sums, where

# Chinese and Japanese have no spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}")
# A word this common says little.
MOST_ITEMS_PER_WORD = 5000


def term_vectors(catalog: Catalog) -> CSR:
    """A row of length 1 for each item: (1 + ln count) x (1 + ln((1 + items) / (1 + holders))).

    Each tag and category is one term, and so is each word of the title and the text.
    """
    labels_of = functools.cache(folded)
    said, sizes, labels = list[str](), [], set[str]()
    for entry in catalog.entries:
        before, own = len(said), labels_of(entry.tags + entry.categories)
        said += own
        labels |= own
        if entry.title or entry.text:
            said += _WORD.findall(fold(f"{entry.title or ''} {entry.text or ''}"))
        sizes.append(len(said) - before)
    terms = Ids(sorted(set(said)))
    owners = np.repeat(np.arange(len(sizes)), sizes)
    pairs, counts = np.unique(owners << 32 | terms.numbers_of(said), return_counts=True)
    starts, columns = np.searchsorted(pairs, np.arange(len(sizes) + 1) << 32), pairs.astype("i4")
    holders = np.bincount(columns, minlength=len(terms))
    rarity = 1 + np.log((1 + len(sizes)) / (1 + holders))
    rows = CSR(starts, columns, ((1 + np.log(counts)) * rarity[columns]).astype(np.float32))
    too_common = holders > MOST_ITEMS_PER_WORD
    too_common[terms.numbers_of(list(labels))] = False
    rows = where(rows, ~too_common[columns])
    return rows.with_values(rows.values / rows.per_entry(np.sqrt(row_sums(rows, power=2))))

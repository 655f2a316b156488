"""The catalogue as TF-IDF vectors, so that items can be compared by what is said of them."""

import re
from collections import Counter

import numpy as np

from alsoliked.data.catalog import Catalog, Entry, fold
from alsoliked.kernels.arrays import Rows, starts_of
from alsoliked.kernels.sparse import row_sums, where

# Chinese and Japanese have no spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}")
# A word costs the square of the items that use it, and one this common says little.
MOST_ITEMS_PER_WORD = 5000


def term_vectors(catalog: Catalog) -> Rows:
    """A row of length 1 for each item: (1 + ln count) x (1 + ln((1 + items) / (1 + holders))).

    Each tag and category is one term, and so is each word of the title and the text.
    """
    numbers: dict[str, int] = {}
    columns, counts, sizes = [], [], []
    for entry in catalog.entries:
        terms = Counter(_terms(entry))
        columns += [numbers.setdefault(term, len(numbers)) for term in sorted(terms)]
        counts += [terms[term] for term in sorted(terms)]
        sizes.append(len(terms))
    rows = Rows(starts_of(np.array(sizes)), np.array(columns, np.int32), np.array(counts, "f4"))
    holders = np.bincount(rows.columns, minlength=len(numbers))
    rarity = 1 + np.log((1 + rows.height) / (1 + holders))
    rows = rows.with_values((1 + np.log(rows.values)) * rarity[rows.columns])
    if (too_common := holders > MOST_ITEMS_PER_WORD).any():
        labels = {label for entry in catalog.entries for label in _labels(entry)}
        too_common[[numbers[label] for label in labels]] = False
        rows = where(rows, ~too_common[rows.columns])
    return rows.with_values(rows.values / rows.per_entry(np.sqrt(row_sums(rows, power=2))))


def _labels(entry: Entry) -> set[str]:
    return {fold(label) for label in (*entry.tags, *entry.categories)}


def _terms(entry: Entry) -> list[str]:
    return [*_labels(entry), *_WORD.findall(fold(f"{entry.title or ''} {entry.text or ''}"))]

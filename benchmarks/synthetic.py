"""Seeded events shaped like MovieLens 10M: heavy tails on both sides."""

import numpy as np
import scipy.sparse


def ratings_matrix(users=70_000, items=10_700, events=10_000_000, seed=0):
    """Half-star ratings. At the defaults, squared history lengths sum to about 5e9."""
    random = np.random.default_rng(seed)
    mean = events / users
    lengths = random.lognormal(0, 1.22, users)
    shortest = mean / 7
    lengths = shortest + lengths * (mean - shortest) / lengths.mean()
    lengths = np.clip(lengths.round(), 1, items * 0.7).astype(np.int64)
    ranks = np.arange(items) / items
    appeal = random.permutation(np.exp(-4 * ranks) / (ranks + 0.012)).astype(np.float32)
    # The smallest of exponential / appeal is a weighted sample without replacement.
    columns = [
        np.sort(np.argpartition(random.standard_exponential(items, np.float32) / appeal, n)[:n])
        for n in lengths
    ]
    columns = np.concatenate(columns).astype(np.int32)
    stars = np.repeat(random.normal(3.5, 0.45, users), lengths)
    stars += random.normal(0, 0.45, items)[columns] + random.normal(0, 0.85, len(columns))
    stars = np.clip((stars * 2).round() / 2, 0.5, 5).astype(np.float32)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    return scipy.sparse.csr_matrix((stars, columns, starts), shape=(users, items))

"""The fastest way we know from a CSV to everyone's top 10 with other libraries.

Run as: python -m benchmarks.peer_script EVENTS.csv OUT.csv
"""

import sys

import numpy as np
import polars as pl
import scipy.sparse
import similaripy
from sparse_dot_topn import sp_matmul_topn

SEEN_PENALTY = 1e6


def with_seen_pushed_down(table):
    """A large negative diagonal drops a user's own items within the one product."""
    diagonal = SEEN_PENALTY * scipy.sparse.identity(table.shape[0], "float32")
    return scipy.sparse.csr_matrix(table - diagonal)


def top_ten(matrix, penalised):
    return sp_matmul_topn(matrix, penalised, top_n=10, threshold=0, sort=True, n_threads=2)


def main(source, output):
    kinds = {name: pl.Categorical(pl.Categories(name)) for name in ("user", "item")}
    events = pl.read_csv(source, schema=kinds)
    user, item = (events[name].to_physical().to_numpy() for name in kinds)
    matrix = scipy.sparse.csr_matrix((np.ones(len(user), np.float32), (user, item)))
    # The names last only as long as some column has them.
    events, user, item = events.head(1), None, None
    table = similaripy.cosine(matrix.T, k=101, verbose=False, format_output="csr", num_threads=2)
    best = top_ten(matrix, with_seen_pushed_down(table)).tocoo()
    numbers = {"user": best.row, "item": best.col}
    names = {name: kinds[name].categories.to_series().gather(numbers[name]) for name in kinds}
    pl.DataFrame({**names, "score": best.data}).write_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])

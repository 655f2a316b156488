"""A CSV to everyone's top 10 as it is usually done: pandas, and implicit's cosine model.

Run as: python -m benchmarks.weak_peer_script EVENTS.csv OUT.csv
"""

import sys

import numpy as np
import pandas as pd
import scipy.sparse
from implicit.nearest_neighbours import CosineRecommender

if __name__ == "__main__":
    events = pd.read_csv(sys.argv[1])
    (user, users), (item, items) = pd.factorize(events["user"]), pd.factorize(events["item"])
    matrix = scipy.sparse.csr_matrix((np.ones(len(user)), (user, item)))
    model = CosineRecommender(K=100, num_threads=2)
    model.fit(matrix, show_progress=False)
    best, scores = model.recommend(np.arange(len(users)), matrix)
    lists = {"user": users.repeat(10), "item": items[best.ravel()], "score": scores.ravel()}
    pd.DataFrame(lists).to_csv(sys.argv[2], index=False)

"""The fastest way we know to do each job of the width benchmark with other libraries.

A fit starts from the frame. Single answers look up the ids and name the results, as ours do.
"""

import numpy as np
import polars as pl
import scipy.sparse
import similaripy
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from irspack import DenseSLIMRecommender
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

from benchmarks import peer_script

MOST_ITEMS_TO_INVERT = 10_000
MOST_PAIRS_TO_VISIT = 1e11


class Peer:
    """`whole_jobs` and `questions` give, by a job's name, who does it and a function that does."""

    def __init__(self, frame, catalog, model):
        self.frame, (self.matrix, self.labels) = frame, _likes(frame)
        self.users, self.items = (
            {label: number for number, label in enumerate(labels)} for labels in self.labels
        )
        in_category = catalog.filter(category="c7")["item"]
        self.category = np.array([self.items[item] for item in in_category], np.int32)
        self.whole_jobs, self.questions = {}, {}
        if model in ("ease", "als"):
            self._with_surprise()
        if model == "als":
            self._with_factors()
        elif model == "user-knn":
            self._with_people()
        else:
            self._with_table(300 if model == "ease" else 100)
        if model == "ease" and len(self.items) <= MOST_ITEMS_TO_INVERT:
            self.whole_jobs["fit"] = (
                "irspack",
                lambda: DenseSLIMRecommender(_likes(frame)[0], 300).learn(),
            )
        if np.square(self.matrix.getnnz(axis=0), dtype=float).sum() <= MOST_PAIRS_TO_VISIT:
            self.whole_jobs["similar_users_all"] = "similaripy", lambda: _cosines(self.matrix, 10)

    @staticmethod
    def table_of_ratings(frame):
        return _cosines(_likes(frame, least=0)[0].T, 100)

    def _everyone(self, penalised):
        best = peer_script.top_ten(self.matrix, penalised).tocoo()
        users, items = map(pl.Series, self.labels)
        return pl.DataFrame({"user": users[best.row], "item": items[best.col], "score": best.data})

    def _with_table(self, neighbours):
        table, rows = _cosines(self.matrix.T, neighbours), self.matrix.astype(float)
        peer = CosineRecommender()
        peer.fit(rows[:10], show_progress=False)
        peer.similarity = table.astype(float)
        peer.scorer = type(peer.scorer)(peer.similarity)
        penalised = peer_script.with_seen_pushed_down(table)
        self.whole_jobs |= {
            "fit": ("similaripy", lambda: _cosines(_likes(self.frame)[0].T, neighbours)),
            "recommend_all": (
                "sparse_dot_topn",
                lambda: self._everyone(penalised),
            ),
        }
        self._ask_implicit(peer, rows)
        turned = self.matrix.T.tocsr()

        def similar_users(user, item):
            shared = self.matrix[self.users[user]] @ turned
            best = np.argpartition(-shared.data, min(10, shared.nnz) - 1)[:10] if shared.nnz else []
            return [self.labels[0][number] for number in shared.indices[best]]

        self.questions["similar users"] = "SciPy's overlaps", similar_users

    def _with_people(self):
        """It leaves a list short where the nearest people have too little else."""

        def everyone():
            scores = sp_matmul_topn(_cosines(self.matrix, 100), self.matrix, 110, n_threads=2)
            return sp_matmul_topn(scores - scores.multiply(self.matrix), ones, 10, n_threads=2)

        ones = scipy.sparse.identity(len(self.items), np.float32, "csr")
        self.whole_jobs["recommend_all"] = "similaripy and sparse_dot_topn", everyone

    def _with_factors(self):
        peer = AlternatingLeastSquares(64, iterations=15, num_threads=2, random_state=0)
        matrix, everyone = self.matrix, np.arange(self.matrix.shape[0])

        def fit():
            _likes(self.frame)
            with threadpool_limits(1, "blas"):
                peer.fit(matrix, show_progress=False)

        self.whole_jobs |= {
            "fit": ("implicit", fit),
            "recommend_all": ("implicit", lambda: peer.recommend(everyone, matrix)),
            "recommend_all, 1% category": (
                "implicit",
                lambda: peer.recommend(everyone, matrix.copy(), items=self.category),
            ),
        }
        self._ask_implicit(peer, matrix, recalculate_user=True)
        self.questions["similar users"] = (
            "implicit",
            lambda user, item: peer.similar_users(self.users[user]),
        )

    def _ask_implicit(self, peer, rows, **for_a_cart):
        users, items, labels = self.users, self.items, self.labels[1]

        def named(found):
            return [
                (labels[n], score) for n, score in zip(*(a.tolist() for a in found), strict=True)
            ]

        def recommend(user, **options):
            return named(peer.recommend(users[user], rows[users[user]], **options))

        def cart(user, item):
            row = scipy.sparse.csr_matrix(([1], [items[item]], [0, 1]), (1, len(items)), rows.dtype)
            return named(peer.recommend(0, row, **for_a_cart))

        asks = {
            "recommend": lambda user, item: recommend(user),
            "exclude": lambda user, item: recommend(user, filter_items=[items[item]]),
            "1% category": lambda user, item: recommend(user, items=self.category),
            "page 50": lambda user, item: recommend(user, N=min(510, len(items)))[500:],
            "cart": cart,
            "similar items": lambda user, item: named(peer.similar_items(items[item])),
        }
        self.questions |= {name: ("implicit", ask) for name, ask in asks.items()}

    def _with_surprise(self):
        peer = surprise.SVD(n_factors=31)

        def fit():
            ratings = surprise.Dataset.load_from_df(self.frame.to_pandas(), surprise.Reader())
            peer.fit(ratings.build_full_trainset())

        self.whole_jobs |= {
            "first predict": ("Surprise", fit),
            "predict 100,000 pairs": ("Surprise", lambda: peer.test(self.frame[:100_000].rows())),
        }
        self.questions["predict"] = "Surprise", peer.predict


def _cosines(vectors, count):
    options = {"verbose": False, "format_output": "csr", "num_threads": 2}
    # similaripy fails where the last vector is empty.
    vectors = vectors.tocsr()
    height, used = vectors.shape[0], np.searchsorted(vectors.indptr, vectors.nnz)
    table = similaripy.cosine(
        vectors[:used] if used < height else vectors, k=min(count + 1, used), **options
    )
    table = scipy.sparse.csr_matrix(table)
    table.resize(height, height)
    return table


def _likes(frame, least=4):
    """Ones where a rating reaches `least`, or with 0 the ratings; and the ids of both sides."""
    kinds = {name: pl.Categorical(pl.Categories.random()) for name in ("user", "item")}
    frame = frame.cast(kinds)
    labels = [kind.categories.to_series().to_list() for kind in kinds.values()]
    liked = frame.filter(pl.col("rating") >= least)
    places = tuple(liked[name].to_physical().to_numpy() for name in kinds)
    ratings, shape = liked["rating"].cast(pl.Float32).to_numpy(), tuple(map(len, labels))
    matrix = scipy.sparse.csr_matrix((ratings, places), shape)
    return matrix.sign() if least else matrix, labels

"""The service that people write by hand: FastAPI, with implicit's item-kNN in memory.

Run as: uvicorn benchmarks.peer_service:app
"""

import numpy as np
from fastapi import FastAPI
from implicit.nearest_neighbours import CosineRecommender

from benchmarks.datasets import matrix

likes = (matrix("ml-1m") >= 4).astype(np.float32).tocsr()
numbers = {f"user-{number}": number for number in range(likes.shape[0])}
names = [f"film-{number}" for number in range(likes.shape[1])]
model = CosineRecommender(K=100)
model.fit(likes, show_progress=False)
app = FastAPI()


def answer(user, n):
    number = numbers[user]
    items, scores = model.recommend(number, likes[number], n)
    pairs = zip(items.tolist(), scores.tolist(), strict=True)
    return {"results": [{"item": names[item], "score": score} for item, score in pairs]}


@app.get("/def/recommend")
def in_a_thread(user: str, n: int = 10):
    return answer(user, n)


@app.get("/async/recommend")
async def on_the_loop(user: str, n: int = 10):
    return answer(user, n)

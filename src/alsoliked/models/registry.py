"""Which engine fits which settings."""

from alsoliked.models.als import ALSEngine
from alsoliked.models.blend import BlendEngine
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease import EASEEngine
from alsoliked.models.engine import Engine
from alsoliked.models.item_knn import ItemKNNEngine
from alsoliked.models.popular import PopularEngine
from alsoliked.models.settings import ALS, EASE, Blend, ItemKNN, Model, Popular, UserKNN
from alsoliked.models.user_knn import UserKNNEngine

ENGINES: dict[type[Model], type[Engine]] = {
    EASE: EASEEngine,
    ItemKNN: ItemKNNEngine,
    UserKNN: UserKNNEngine,
    ALS: ALSEngine,
    Blend: BlendEngine,
    Popular: PopularEngine,
}


def engine_for(model: Model, data: Dataset) -> Engine:
    return ENGINES[type(model)](model, data)

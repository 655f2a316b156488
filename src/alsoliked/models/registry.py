"""Which engine fits which settings."""

from alsoliked.models.als.engine import ALSEngine
from alsoliked.models.dataset import Dataset
from alsoliked.models.ease.engine import EASEEngine
from alsoliked.models.engine import Engine
from alsoliked.models.knn.blend import BlendEngine
from alsoliked.models.knn.item_knn import ItemKNNEngine
from alsoliked.models.knn.user_knn import UserKNNEngine
from alsoliked.models.popular import PopularEngine
from alsoliked.models.settings import ALS, EASE, Blend, ItemKNN, Model, Popular, UserKNN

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

"""The settings of the bestseller list."""

from alsoliked.models.settings import Model


class Popular(Model, frozen=True, kw_only=True, tag="popular"):
    """Recommends what the most people like."""

    fitted_by = "alsoliked.models.popularity.engine:fit"

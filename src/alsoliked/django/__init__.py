"""Likes and recommendations on a Django project's own models.

taste(user).like(book)
taste(user).recommended(Book)
"""

from alsoliked.errors import import_extra

import_extra("django", "django")

from alsoliked.django.kinds import UnregisteredModelError, UnsavedObjectError  # noqa: E402
from alsoliked.django.lists import (  # noqa: E402
    acounts,
    adisliked_by,
    aliked_by,
    apopular,
    asimilar,
    atop,
    counts,
    disliked_by,
    liked_by,
    popular,
    similar,
    top,
)
from alsoliked.django.person import Taste, taste  # noqa: E402
from alsoliked.django.reasons import Recommendation  # noqa: E402
from alsoliked.django.storage import get_store  # noqa: E402

__all__ = [
    "Recommendation",
    "Taste",
    "UnregisteredModelError",
    "UnsavedObjectError",
    "acounts",
    "adisliked_by",
    "aliked_by",
    "apopular",
    "asimilar",
    "atop",
    "counts",
    "disliked_by",
    "get_store",
    "liked_by",
    "popular",
    "similar",
    "taste",
    "top",
]

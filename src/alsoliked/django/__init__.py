"""Likes and recommendations on a Django project's own models.

taste(user).like(book)
taste(user).recommended(Book)
"""

from alsoliked.errors import import_extra

import_extra("django", "django")

from alsoliked.django.backends import get_store  # noqa: E402
from alsoliked.django.reasons import Recommendation  # noqa: E402
from alsoliked.django.registry import UnregisteredModelError, UnsavedObjectError  # noqa: E402
from alsoliked.django.shortcuts import (  # noqa: E402
    aaudience,
    acounts,
    adisliked_by,
    aliked_by,
    apopular,
    aset_item,
    asimilar,
    atop,
    atrending,
    audience,
    counts,
    disliked_by,
    liked_by,
    popular,
    set_item,
    similar,
    top,
    trending,
)
from alsoliked.django.visitor import Visitor as Taste  # noqa: E402
from alsoliked.django.visitor import taste  # noqa: E402

__all__ = [
    "Recommendation",
    "Taste",
    "UnregisteredModelError",
    "UnsavedObjectError",
    "aaudience",
    "acounts",
    "adisliked_by",
    "aliked_by",
    "apopular",
    "aset_item",
    "asimilar",
    "atop",
    "atrending",
    "audience",
    "counts",
    "disliked_by",
    "get_store",
    "liked_by",
    "popular",
    "set_item",
    "similar",
    "taste",
    "top",
    "trending",
]

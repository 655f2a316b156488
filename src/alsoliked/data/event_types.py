"""The types of event that are known, and the words that shops and trackers have for them."""

import functools
import re
from collections.abc import Mapping

from alsoliked.data.events import RATING, UNTYPED

DISLIKE, IMPRESSION, PURCHASE, REFUND = "dislike", "impression", "purchase", "refund"
# Met, and listed among ratings, but given none.
UNRATED = "unrated"
# These say nothing of taste. They only keep an item out of that person's lists.
MARKS = ("hide", "bookmark")
# These show an interest in an item, but the person has not had it.
BROWSING = ("view", "click", "like", "share", "add_to_wishlist", "add_to_cart", "checkout")

DEFAULT_WEIGHTS: Mapping[str, float] = {
    UNTYPED: 1,
    IMPRESSION: 0,
    "view": 0.1,
    "click": 0.1,
    "like": 0.5,
    "share": 0.5,
    "add_to_wishlist": 0.5,
    "add_to_cart": 0.5,
    "remove_from_cart": 0,
    "checkout": 0.5,
    PURCHASE: 1,
    REFUND: -1,
    "play": 2,
    "review": 3,
    RATING: 1,
    UNRATED: 0.5,
    DISLIKE: -0.5,
    **dict.fromkeys(MARKS, 0),
}

# From GA4, Segment, Shopify, Gorse and public data sets. Only letters and digits are compared.
_SYNONYMS = {
    IMPRESSION: "impressions impressed shown exposure exposed served displayed item_impression "
    "product_impression view_item_list view_promotion view_search_results product_list_viewed "
    "promotion_viewed collection_viewed imp impr "
    "search products_searched search_submitted scroll session_start user_engagement skip skipped",
    "view": "views viewed pv page_view page_viewed view_item item_view item_viewed view_product "
    "product_view product_viewed view_content detail_view detail_page_view read view_cart "
    "cart_viewed visit visited browse detail",
    "click": "clicks clicked select_item select_content select_promotion item_click item_clicked "
    "product_click product_clicked promotion_clicked",
    "like": "liked upvote thumbs_up star starred fav favorite favourite favorited",
    "share": "shared product_shared cart_shared",
    "add_to_wishlist": "wishlist added_to_wishlist product_added_to_wishlist",
    "add_to_cart": "cart carts add_cart cart_add added_to_cart add_to_basket add_to_bag "
    "product_added product_added_to_cart wishlist_product_added_to_cart",
    "remove_from_cart": "cart_remove remove_cart removed_from_cart remove_from_basket "
    "product_removed product_removed_from_cart remove_from_wishlist product_removed_from_wishlist "
    "remove removed unlike unfavorite unfavourite unstar",
    "checkout": "begin_checkout initiate_checkout checkout_started add_payment_info "
    "add_shipping_info payment_info_entered",
    PURCHASE: "purchases purchased buy bought order orders ordered sale transaction converted "
    "conversion order_completed completed_order order_placed placed_order ordered_product "
    "checkout_completed purchase_complete",
    REFUND: "refunded return returned cancel cancelled canceled cancellation chargeback "
    "order_returned order_refunded order_cancelled order_canceled",
    "play": "played listen listened watch watched",
    "review": "reviewed product_reviewed",
    DISLIKE: "disliked downvote thumbs_down not_interested",
}
_NOT_COMPARED = re.compile(r"[\W_]")
_MEANINGS = {
    _NOT_COMPARED.sub("", word): meaning
    for meaning, words in _SYNONYMS.items()
    for word in (meaning, *words.split())
}
# What a store records without being told of it. Likes and dislikes go by their own names there,
# as they are marks that replace one another.
RECORDABLE = frozenset(
    spelling
    for meaning, words in _SYNONYMS.items()
    if meaning not in ("like", DISLIKE)
    for word in words.split()
    for spelling in (word, word.replace("_", " "))
)


def _words(name: str) -> frozenset[str]:
    return frozenset(_NOT_COMPARED.split(name)) - {"", "product", "item", "to", "from"}


_BY_WORDS = {
    _words(word): meaning
    for meaning, words in _SYNONYMS.items()
    for word in (meaning, *words.split())
}


@functools.lru_cache(maxsize=4096)
def meaning_of(name: str) -> str:
    """The known type that a name in lower case stands for, or else the name.

    Its words may come in any order, and a view or an impression of anything is one.
    """
    if name in DEFAULT_WEIGHTS:
        return name
    words = _words(name)
    if known := _MEANINGS.get(_NOT_COMPARED.sub("", name)) or _BY_WORDS.get(words):
        return known
    if not words.isdisjoint(("impression", "impressions")):
        return IMPRESSION
    return name if words.isdisjoint(("view", "viewed")) else "view"

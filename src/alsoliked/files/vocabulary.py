"""The usual names of columns."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

# For each role, sets of names from the surest down. A later set counts only where no column
# matches an earlier one.
Vocabulary = Mapping[str, tuple[frozenset[str], ...]]


def plain_name(name: object) -> str:
    """`Customer ID`, `customer_id` and `customerId` are one name."""
    text = unicodedata.normalize("NFKD", str(name)).casefold().lstrip("#").replace("#", "no")
    # A note or type, as in `Rating (1-5)` and `user_id:token`, is no part of the name.
    return re.sub(r"(?<=.)\([^)]*\)\s*$|:(token|float)$|[\W_]", "", text)


def _names(words: str, *endings: str) -> frozenset[str]:
    return frozenset(word + ending for word in words.split() for ending in endings or [""])


ID_ENDINGS = ("id", "no", "nr", "num", "number", "code", "key", "ref", "uuid", "idx", "index")
_PEOPLE = (
    "user customer cust client visitor member person reviewer buyer shopper player listener "
    "reader viewer subscriber rater critic student follower"
)
_THINGS = (
    "item product prod movie film book game song track artist article stock anime video recipe "
    "business place venue course post joke beer wine app listing content show podcast "
    "restaurant hotel paper repo"
)
_ORDERS = "order invoice basket cart receipt transaction"

USER = (
    _names(_PEOPLE, "", "s", *ID_ENDINGS) | _names("uid customeruserid"),
    _names(_PEOPLE, "name", "email") | _names("email login account accountid profileid"),
    _names("session sessionid anonymousid authorid author"),
)
ITEM = (
    _names(_THINGS, "", *ID_ENDINGS, "sku") - _names("stock content show place artist")
    | _names("sku skuid skucode asin parentasin iid lineitemsku items products movies skus"),
    _names("isbn isbn13 ean upc gtin barcode variantid variantsku"),
    _names(_THINGS, "name", "title") | _names("title lineitemname artist"),
    _names(_THINGS, "description") | _names("description"),
)
TITLE = (
    _names(_THINGS, "name", "title") | _names("title lineitemname"),
    _names("name label displayname"),
)

EVENT_NAMES: Vocabulary = {
    "user": USER,
    "item": ITEM,
    "rating": (
        _names(
            "rating ratings stars star starrating ratingvalue ratingscore userrating myrating "
            "yourrating bookrating movierating productrating itemrating reviewrating reviewscore "
            "reviewstars overall overallrating"
        ),
    ),
    "amount": (
        _names(
            "quantity qty units plays playcount listens listencount hours hoursplayed playtime "
            "minutes weight lineitemquantity orderquantity orderqty quantityordered qtyordered "
            "itemquantity productquantity"
        ),
        _names("amount count counts clicks views purchases visits"),
    ),
    "time": (
        _names("time timestamp ts date datetime unixtime epoch when unixreviewtime")
        | _names("created rated occurred ordered purchased viewed played", "at", "on")
        | _names(f"{_ORDERS} event purchase rating created", "date", "time", "timestamp")
        | _names("created eventts timestampms timestamputc datecreated daterated"),
        _names("updated modified reviewed", "", "at", "on") | _names("day reviewdate reviewtime"),
    ),
    "type": (
        _names("event action interaction behavior behaviour activity", "", "type", "name"),
        _names("type verb feedbacktype"),
    ),
    "basket": (_names(_ORDERS, "", *ID_ENDINGS),),
    "id": (_names("eventid interactionid"), _names("id")),
    # A number that does not say whether it is a rating or an amount.
    "value": (_names("value val score preference pref eventvalue"),),
}

# Columns that say whether an order stood. Each may rule it out, so all of them are read.
CANCELLED_AT = _names("cancelled canceled", "at", "on")
STATUS = CANCELLED_AT | _names(f"{_ORDERS} purchase financial payment post lineitem", "status")
# An item's own number, or only its place in the order.
LINE_NUMBER = _names("item", "no", "nr", "num", "number", "idx", "index")

CATALOG_NAMES: Vocabulary = {
    "catalog_item": (
        ITEM[0] - _names(_THINGS) | _names("id"),
        ITEM[1] | _names("code key"),
        ITEM[0],
        ITEM[2] - _names("artist"),
        TITLE[1] | _names("artist"),
    ),
    "title": (*TITLE, _names("item product movie film book game song track")),
    "category": (
        _names("category categories genre genres productcategory categoryname"),
        _names("department section collection producttype type categoryid"),
    ),
    "tags": (_names("tag tags keyword keywords labels tagvalue tagname"), _names("tagid")),
    "text": (
        _names("text description productdescription itemdescription desc"),
        _names("overview summary synopsis plot abstract body bodyhtml content details"),
    ),
    "available": (
        _names("available isavailable availability instock isinstock"),
        _names("active isactive enabled visible"),
        _names("stock inventory stockquantity inventoryquantity"),
    ),
    "group": (
        _names("group itemgroup productgroup", "", "id"),
        _names("parent parentid parentsku family style styleid"),
    ),
}


def shopify_order_columns(columns: Iterable[str]) -> dict[str, str]:
    """In Shopify's export of order lines, `Name` and `Id` are the order's. By plain name."""
    plain = {plain_name(column): column for column in columns}
    is_shopify = "lineitemname" in plain or "lineitemsku" in plain
    return {name: plain[name] for name in ("name", "id") if is_shopify and name in plain}


def roles_of(name: object, vocabulary: Vocabulary) -> set[str]:
    plain = plain_name(name)
    return {role for role, tiers in vocabulary.items() if any(plain in tier for tier in tiers)}

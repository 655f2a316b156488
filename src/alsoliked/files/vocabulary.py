"""The usual names of columns, as data. The words for types of event are in `data.event_types`."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping

# For each role, sets of names from the surest down. A later set counts only where no column
# matches an earlier one.
Vocabulary = Mapping[str, tuple[frozenset[str], ...]]

# RecBole writes a column's type after its name.
TYPE_NOTE = re.compile(r":(token|float)(_seq)?$")
_NOT_NAME = re.compile(rf"(?<=.)\([^)]*\)\s*$|{TYPE_NOTE.pattern}|[\W_]")


@functools.lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    text = unicodedata.normalize("NFKD", name).casefold().lstrip("#").replace("#", "no")
    return _NOT_NAME.sub("", text)


def plain_name(name: object) -> str:
    """`Customer ID`, `customer_id` and `customerId` are one name, and `Rating (1-5)` is rating."""
    return _plain(str(name))


def _names(words: str, *endings: str) -> frozenset[str]:
    return frozenset(word + ending for word in words.split() for ending in endings or [""])


ID_ENDINGS = frozenset(
    {"id", "ids", "no", "nr", "num", "number", "code", "key", "ref", "uuid", "idx", "index"}
)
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

# Who someone is until they sign in. The first set is of browsers, and the second of visits.
VISITOR = (
    _names("anonymous anon userpseudo domainuser cookie browser visitor fullvisitor client", "id"),
    _names("session visit gasession usersession", "", "id", "key") - _names("visit"),
)
USER = (
    _names(_PEOPLE, "", "s", *ID_ENDINGS) | _names("uid customeruserid"),
    _names(_PEOPLE, "name", "username", "email", "uniqueid")
    | _names("email emailaddress billingemail login account accountid profileid"),
    _names("household hshd hh patron consumer purchaser borrower learner", "", *ID_ENDINGS)
    | _names("account guest family loyalty loyaltycard card membership contact", *ID_ENDINGS),
    *VISITOR,
    _names("authorid author"),
)
ITEM = (
    _names(_THINGS, "", *ID_ENDINGS, "sku") - _names("stock content show place artist")
    | _names("sku skuid skucode asin parentasin iid lineitemsku items products movies skus"),
    _names("isbn isbn13 ean upc gtin barcode variantid variantsku"),
    _names(_THINGS, "name", "title") | _names("title lineitemname artist"),
    _names(_THINGS, "description") | _names("description"),
    _names(_THINGS, "s", "sid", "list", "idlist") - _names("contents stocks"),
)
TITLE = (
    _names(_THINGS, "name", "title") | _names("title lineitemname"),
    _names("name label displayname"),
    _names("item product movie film book game song track"),
)
ORDER = _names(_ORDERS, "", *ID_ENDINGS)
# Ids that are neither a person's nor an item's.
OTHER_IDS = _names(
    "store shop branch outlet location warehouse site channel region country city state zone till "
    "register terminal pos cashier employee staff clerk salesrep seller vendor supplier merchant "
    "tenant brand manufacturer category department aisle payment shipment shipping delivery "
    "carrier address currency tax coupon promo promotion discount campaign status type batch "
    "line lineitem orderline row record event review rating date time external checkout",
    "id",
)

_DOING = "(watch|view|play|listen|read)(ed|ing)?|dwell|engagement|spent|onpage"
_SPAN = "time|dur(ation)?|ms(ec)?|sec(ond)?s?|min(ute)?s?|h(ou)?rs|percent|pct|ratio"
# Made of words for doing and for how long, in any order: `watch_time_ms`, `minutes_played`.
TIME_SPENT = re.compile(
    f"(?=.*({_DOING}))(?=.*({_SPAN}))({_DOING}|{_SPAN}|total|in|forever|s){{2,5}}|dwell|totaldur"
)
_UNITS = ("ms", "msec", "s", "sec", "secs", "seconds", "min", "mins", "minutes", "hrs", "hours")
# Time spent, or else the length of the item.
DURATION = _names("duration", "", *_UNITS) | _names("seconds secs mins")

EVENT_NAMES: Vocabulary = {
    "user": USER,
    "item": ITEM,
    "rating": (
        _names(
            "rating ratings stars star starrating ratingvalue ratingscore userrating myrating "
            "yourrating bookrating movierating productrating itemrating reviewrating reviewscore "
            "reviewstars overall overallrating"
        ),
        _names("myscore vote"),
    ),
    "amount": (
        _names(
            "quantity qty units plays playcount listens listencount hours hoursplayed playtime "
            "minutes weight lineitemquantity orderquantity orderqty quantityordered qtyordered "
            "itemquantity productquantity quantities quantitypurchased"
        ),
        _names("amount count counts clicks views purchases visits"),
    ),
    "time": (
        _names("time timestamp ts date datetime unixtime epoch when unixreviewtime")
        | _names("created rated occurred ordered purchased viewed played", "at", "on")
        | _names(f"{_ORDERS} event purchase rating created", "date", "time", "timestamp")
        | _names("created eventts timestampms timestamputc datecreated daterated"),
        _names("updated modified reviewed", "", "at", "on")
        | _names("day saledate reviewdate reviewtime timestamps"),
    ),
    "type": (
        _names("event action interaction behavior behaviour activity", "", "type", "name"),
        _names("type verb feedbacktype"),
    ),
    "basket": (ORDER,),
    "id": (_names("eventid interactionid"), _names("id")),
    # A number that does not say whether it is a rating or an amount.
    "value": (_names("value val score preference pref eventvalue"),),
    "position": (
        _names("step seq sequence", "", "no", "num", "number", "index", "id")
        | _names("eventindex eventsequence eventorder hitnumber timeframe"),
        _names("position pos ordinal"),
    ),
}
# A column with such a name may hold times that are written as numbers.
TIME_NAME = re.compile(
    "(date|dat|dt|time|stamp|ts|utc|epoch|unix)(key|m?s|sec|seconds|millis|micros)?$"
)
# Dates with these in their names are not when the event happened.
OTHER_DATES = re.compile(
    "birth|dob|releas|publi|launch|premier|ship|deliver|fulfil|due|expir|valid|(?<!as)sign|regist"
    "|join|since|first|last(?!play|watch|view|read|listen)|cancel|refund|return|delet|export"
    "|import|(?<!down)load|sync"
)
# Columns of 0 and 1 are named for a type of event, or else by one of these. A 1 is then this type.
OUTCOMES = {
    name: kind
    for kind, names in {
        "purchase": "booked booking rented",
        "like": "recommended votedup upvoted",
        "": "label target y relevant interacted installed downloaded enrolled subscribed",
    }.items()
    for name in names.split()
}
AROUND_OUTCOME = re.compile("^(is|has|was|did)|(?<=.)(flag|label|ind)$")

MONEY_NAMES: Vocabulary = {
    "revenue": (
        _names("line lineitem item row", "total", "revenue", "subtotal", "amount")
        | _names("revenue salesvalue extendedprice"),
        _names("total totalprice subtotal sales netsales salesamount totalamount"),
    ),
    "price": (_names("unit lineitem item product sale", "price") | _names("price itemcost"),),
}
ORDER_TOTAL = _names("order invoice grand", "total", "totalamount", "value")

# Columns that say whether an order stood. Each may rule it out, so all of them are read.
CANCELLED_AT = _names("cancelled canceled", "at", "on")
STATUS = CANCELLED_AT | _names(f"{_ORDERS} purchase financial payment post lineitem", "status")
# An item's own number, or only its place in the order.
LINE_NUMBER = _names("item", "no", "nr", "num", "number", "idx", "index")

# What the variants of a product share, and what names a product that has no SKU.
HANDLE = _names("handle urlhandle")
CATALOG_NAMES: Vocabulary = {
    "catalog_item": (
        ITEM[0] - _names(_THINGS) | _names("id"),
        _names("variantsku"),
        ITEM[1] | _names("code key"),
        ITEM[0],
        HANDLE,
        ITEM[2] - _names("artist"),
        TITLE[1] | _names("artist"),
    ),
    "title": TITLE,
    "category": (
        _names("category categories genre genres productcategory categoryname"),
        _names("department section collection producttype type categoryid"),
        _names("class"),
    ),
    "tags": (_names("tag tags keyword keywords labels tagvalue tagname"), _names("tagid")),
    "text": (
        _names("text description productdescription itemdescription desc"),
        _names("overview summary synopsis plot abstract body bodyhtml content details"),
    ),
    "available": (_names("available isavailable availability instock isinstock"),),
    "group": (
        _names("group itemgroup productgroup", "", "id"),
        _names("parent parentid parentsku family style styleid"),
        HANDLE,
    ),
}
# The other columns that bear on whether an item is for sale.
ACTIVE = _names("active isactive enabled visible")
STOCK = _names("stock inventory variantinventory", "", "quantity", "qty")
WITHDRAWN = _names(
    "hidden ishidden deleted isdeleted archived isarchived discontinued isdiscontinued soldout "
    "issoldout outofstock"
)
# These hold many things, such as a film's status or a book's year, so only a clear no counts.
PUBLISHED = _names("published ispublished publishedononlinestore")
STATE = _names("status productstatus poststatus visibilityincatalog")
BACKORDERS = _names(
    "variantinventorypolicy inventorypolicy continuesellingwhenoutofstock backordersallowed"
)
STOCK_TRACKER = _names("variantinventorytracker inventorytracker")
OF_VARIANT = re.compile(r"^(variant|option\dvalue|inventory|continueselling)|price|barcode|weight")

PEOPLE_NAMES: Vocabulary = {"catalog_item": (USER[0] - _names(_PEOPLE), _names("id"), *USER)}

# Fields that are made of digits and are no numbers.
CODE = re.compile(
    "(zip|zipcode|postcode|postalcode|phone|sku|barcode|ean|upc|gtin|isbn|isbn1[03])$"
)
PRICE = re.compile("price|cost|msrp|rrp")

# The first columns of a store's own exports, which are read exactly as they were written.
_EXPORTS = (
    ["user", "item", "type", "value", "time", "basket", "id"],
    ["item", "title", "categories", "tags", "text", "available", "group"],
)


def is_store_export(columns: list[str]) -> bool:
    return columns[:7] in _EXPORTS


def shopify_order_columns(columns: Iterable[str]) -> dict[str, str]:
    """In Shopify's export of order lines, `Name` and `Id` are the order's. By plain name."""
    plain = {plain_name(column): column for column in columns}
    is_shopify = "lineitemname" in plain or "lineitemsku" in plain
    return {name: plain[name] for name in ("name", "id") if is_shopify and name in plain}


def roles_of(name: object, vocabulary: Vocabulary) -> set[str]:
    plain = plain_name(name)
    return {role for role, tiers in vocabulary.items() if any(plain in tier for tier in tiers)}

"""Which column of a catalogue says what."""

from alsoliked.errors import InputError
from alsoliked.files import vocabulary as names
from alsoliked.files.columns.lookup import (
    Roles,
    candidates,
    given_columns,
    item_names,
    listed,
    named,
    only_one,
    surest_items,
    unknown_ids,
)
from alsoliked.files.columns.samples import filled, kind_of
from alsoliked.files.formats.table import Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import CATALOG_NAMES, plain_name

_LONGEST_TITLE = 100


def catalog_columns(table: Table, options: ReadOptions, unmet: dict[str, str]) -> Roles:
    """Removes from `unmet` the roles whose named column this table has.

    Besides the roles of `CATALOG_NAMES`, "untitled" is a text that may stand in for the title, and
    "item name" is the id of an item that has no SKU.
    """
    chosen = given_columns(table, CATALOG_NAMES, options, must_exist=False)
    for role in chosen:
        unmet.pop(role, None)

    def free() -> list[str]:
        taken = {*chosen.values(), *names.shopify_order_columns(table.columns).values()}
        return [column for column in table.columns if column not in taken]

    if not table.named:
        for role in ("catalog_item", "title", "category", "text"):
            if role not in chosen and free():
                if role in ("category", "text") and kind_of(table, free()[0]) != "words":
                    break
                chosen[role] = free()[0]
    else:
        if "catalog_item" not in chosen and options.item_column in table.columns:
            chosen["catalog_item"] = options.item_column
        for role in CATALOG_NAMES:
            if role not in chosen and role != "available":
                found = _named_for(role, free())
                if role == "catalog_item" and lists_orders(table):
                    found = surest_items(table, found)
                chosen[role] = only_one(table, role, found)
    roles = {role: column for role, column in chosen.items() if column is not None}
    if "catalog_item" not in roles:
        raise InputError(
            f"{table.name}: cannot tell which column is the item, among: {listed(table.columns)}. "
            "Name it with --catalog-item-column."
        )
    # Shops often have a one-line description and no title.
    untitled = "title" not in roles and options.title_column is None
    described = untitled and "description" in plain_name(roles.get("text", ""))
    if described and max(map(len, filled(table, roles["text"])), default=0) <= _LONGEST_TITLE:
        roles["untitled"] = roles["text"]
    if handles := named([roles.get("group", "")], names.HANDLE):
        roles["item name"] = handles[0]
    elif lists_orders(table) and item_names([roles.get("title", "")], roles["catalog_item"]):
        roles["item name"] = roles["title"]
    return roles


def lists_orders(table: Table) -> bool:
    """Whether it is an order export, given for its titles. A bare `order` may be a sort order."""
    orders = [plain_name(column) for column in named(table.columns, names.ORDER)]
    with_people = orders and named(table.columns, names.USER[0] | names.USER[1])
    shopify = names.shopify_order_columns(table.columns)
    return bool(with_people or shopify or set(orders) - {"order", "orderindex", "orderidx"})


def _named_for(role: str, columns: list[str]) -> list[str]:
    # A review's title or a seller's id is not the item's.
    outer = [column for column in columns if "." not in column]
    near = outer if outer or role not in ("catalog_item", "title") else columns
    found = candidates(role, near, CATALOG_NAMES)
    if role == "catalog_item" and not named(found, names.ITEM[0] | names.ITEM[1] | {"id"}):
        # `tutorial_id` comes first, where `author_id` would not.
        found = unknown_ids(columns[:1]) or found
    if role in ("category", "tags") and not found:
        # Such as `genres.name`, from `genres: [{id, name}]`.
        inner = [column for column in columns if column.endswith((".name", ".title"))]
        return [name for name in inner if named([name.rpartition(".")[0]], CATALOG_NAMES[role][0])]
    # MongoDB gives every document an `_id`, whatever else names it.
    return [column for column in found if column != "_id"] or found

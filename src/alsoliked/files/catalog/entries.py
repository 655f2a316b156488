"""What one table of a catalogue says of each of its items."""

import polars as pl

from alsoliked.data.catalog import ATTRIBUTES
from alsoliked.files import vocabulary as names
from alsoliked.files.catalog.availability import Availability
from alsoliked.files.catalog.fields import as_dicts, names_in
from alsoliked.files.catalog.merging import Entries, by_item
from alsoliked.files.catalog.records import KeyedTable
from alsoliked.files.catalog.roles import catalog_columns, lists_orders
from alsoliked.files.columns.item_lists import with_a_row_an_item
from alsoliked.files.columns.lookup import Roles, named
from alsoliked.files.columns.samples import filled
from alsoliked.files.formats.table import LIST_MARK, Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import plain_name

# MovieLens 100K has a 0 or 1 for each of these, after six other columns and under no header.
_MOVIELENS = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror "
    "Musical Mystery Romance Sci-Fi Thriller War Western"
)
_TEXTS = ("title", "untitled", "text", "group")


def entries_of(table: Table, options: ReadOptions, unmet: dict[str, str]) -> Entries:
    """Removes from `unmet` the roles whose named column this table has."""
    roles = catalog_columns(table, options, unmet)
    key = roles.pop("catalog_item")
    with_a_row_an_item(table, {"item": key})
    availability, fields = Availability(table, roles, options), _field_columns(table, key, roles)
    genres = {} if "category" in roles else _movielens_genres(table)
    wanted = [*roles.values(), *availability.columns, *fields, *genres]
    has_variants = "item name" in roles and roles["item name"] == roles.get("group")
    rows = KeyedTable(table, key, [key, *wanted] if has_variants else wanted, options)
    if has_variants:
        _spread_over_variants(rows, key, roles)
    if "item name" in roles:
        rows.fill_blank_ids(rows.text(roles["item name"]))
    available, bad = availability.of(rows.cells)
    for row in filter(rows.is_data.__getitem__, bad):
        rows.refuse(row, bad[row])
    items, numbers = rows.keep("item")

    frame = pl.DataFrame({"item": numbers, "available": available.filter(rows.kept)})
    for role in filter(roles.__contains__, _TEXTS):
        texts = rows.text(roles[role]).str.replace_all(LIST_MARK, " ", literal=True)
        frame = frame.with_columns(texts.alias(role))
    split = {}
    for role, attribute in (("category", "categories"), ("tags", "tags")):
        if column := roles.get(role):
            marks = "|;," if plain_name(column).endswith("s") else "|"
            lists = names_in(rows.text(column), table, marks)
            frame = frame.with_columns(lists.alias(attribute))
            if (lists.list.len() > 1).any():
                split[column] = lists
    if genres:
        flagged = [pl.when(rows.text(name) == "1").then(pl.lit(genres[name])) for name in genres]
        frame = frame.with_columns(categories=pl.concat_list(flagged).list.drop_nulls())
    if len(items) < len(frame):
        frame = frame.with_columns(_commonest(role) for role in _TEXTS if role in roles)
        if has_variants:
            frame = frame.with_columns(pl.col("available").max().over("item"))
        if named(table.columns, names.USER[0] | names.USER[1]):
            # A log of tags or reviews, whose other columns are about people.
            fields = []
    typed = rows.fields(numbers, fields, split)
    has_dates = any(kind.is_temporal() for kind in typed.dtypes)
    return Entries(items, by_item(frame, earliest=_TEXTS), as_dicts(typed), has_dates)


def _field_columns(table: Table, key: str, roles: Roles) -> list[str]:
    """All that an entry does not already have. An order's columns are not the item's."""
    if not table.named or lists_orders(table):
        return []
    taken = {key, roles.get("title"), roles.get("text")}
    if names.is_store_export(table.columns):
        return table.columns[1 + len(ATTRIBUTES) :]
    others = (column for column in table.columns if column not in taken)
    return [column for column in others if plain_name(column) not in ATTRIBUTES]


def _spread_over_variants(rows: KeyedTable, key: str, roles: Roles) -> None:
    """In Shopify's export, what a product's variants share is on the first of its rows alone."""
    handle, cells = roles["group"], rows.cells
    own = [name for name in cells.columns if names.OF_VARIANT.search(plain_name(name))]
    shared = [name for name in cells.columns if name not in (handle, key, *own)]
    is_later = ~pl.col(handle).is_first_distinct() & pl.col(handle).is_not_null()
    # A later row may hold nothing but another picture.
    is_variant = pl.any_horizontal(pl.selectors.by_name(key, *own).is_not_null())
    rows.is_data &= cells.select(~is_later | is_variant).to_series().to_numpy()
    first = pl.selectors.by_name(shared).first().over(handle)
    firsts = cells.select(pl.when(is_later).then(first).name.keep())
    rows.cells = cells.with_columns(cells[name].fill_null(firsts[name]) for name in shared)


def _commonest(role: str) -> pl.Expr:
    """Blanks all of an item's texts but its most frequent. The odd ones are notes and slips."""
    most = pl.col(role).drop_nulls().unique_counts().max().over("item")
    return pl.when(pl.len().over("item", role) == most).then(role)


def _movielens_genres(table: Table) -> dict[str, str]:
    genres, columns = _MOVIELENS.split(), table.columns[6:]
    shaped = not table.named and len(columns) == len(genres)
    flags = shaped and all(set(filled(table, column)) <= {"0", "1"} for column in columns)
    return dict(zip(columns, genres, strict=True)) if flags else {}

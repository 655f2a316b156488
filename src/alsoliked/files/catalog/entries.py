"""One table of a catalogue, as fields for each of its items."""

import numpy as np
import polars as pl

from alsoliked.data.ids import Ids
from alsoliked.errors import InputError
from alsoliked.files.catalog.merging import Fields, by_item
from alsoliked.files.columns.footers import catalog_closing
from alsoliked.files.columns.labels import Labels, as_text
from alsoliked.files.columns.numbers import BLANK_WORDS, readings
from alsoliked.files.columns.parsing import bad_row
from alsoliked.files.columns.roles import (
    Roles,
    candidates,
    filled,
    given_columns,
    kind_of,
    listed,
    only_one,
)
from alsoliked.files.escapes import JSON_STRING, quoted
from alsoliked.files.formats.table import LIST_MARK, Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import CATALOG_NAMES, plain_name, shopify_order_columns
from alsoliked.notices import notice

# MovieLens 100K has a 0 or 1 for each of these, after five other columns and under no header.
_MOVIELENS_GENRES = [
    "unknown",
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
]
_YES = (
    "true t yes y x available instock active enabled visible preorder backorder limitedavailability"
)
_NO = (
    "false f no n unavailable notavailable outofstock soldout discontinued inactive disabled hidden"
)
_AVAILABLE = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_LONGEST_TITLE = 100
_JSON_NAMES = rf"^\[ *(?:{JSON_STRING}(?: *, *{JSON_STRING})*)? *\]$"


def fields_of(table: Table, options: ReadOptions, unmet: dict[str, str]) -> Fields:
    """Removes from `unmet` the roles whose named column this table has."""
    roles = _catalog_columns(table, options, unmet)
    flags = table.columns[5:] if _is_movielens_100k(table) and "category" not in roles else []
    labels, frames = Labels(table.sheet_like), []
    bad: dict[int, str] = {}
    item = roles.pop("catalog_item")
    for batch in table.read(list(dict.fromkeys([item, *roles.values(), *flags])), False):
        labels.add(batch.frame[item])
        cells = {role: as_text(batch.frame[name], table.sheet_like) for role, name in roles.items()}
        if flags:
            cells["category"] = _flagged(batch.frame, flags)
        places = batch.places
        places = np.arange(len(batch.frame)) + places if isinstance(places, int) else places
        frames.append(pl.DataFrame({"place": places, **cells}))
        bad |= batch.broken
    if not frames:
        return Fields(Ids([]), pl.DataFrame())
    frame = pl.concat(frames).with_columns(pl.col(pl.String).str.normalize("NFC").replace("", None))
    for fault in labels.finish():
        for row, value in zip(fault.rows, fault.values, strict=True):
            bad[frame["place"][int(row)]] = f"{table.label(item)} {quoted(value)} {fault.complaint}"
    ids = labels.texts.gather(labels.codes)
    something = frame.select(
        pl.any_horizontal(pl.exclude("place").is_not_null(), False)
    ).to_series()
    no_row = (ids == item) & table.named & table.sheet_like
    if table.sheet_like:
        no_row.scatter(catalog_closing(labels, something), True)
    if saying := [role for role in roles if role.startswith("available")]:
        rows = frame.filter(~no_row)
        said = [_availability(rows, role, roles[role], bad).cast(pl.Int8) for role in saying]
        frame = frame.with_columns(available=pl.min_horizontal(said) > 0).drop(
            set(saying) - {"available"}
        )
    for message in [bad_row(table, place, bad[place], options) for place in sorted(bad)][:5]:
        notice(f"Skipped {message}")
    if nameless := int(((ids == "") & something).sum()):
        notice(f"Skipped {nameless:,} row(s) with a blank item in {table.name}.")
    if bad:
        notice(f"Skipped {len(bad):,} unreadable row(s) in {table.name}.")
    kept = (ids != "") & ~no_row & ~frame["place"].is_in(list(bad))
    items, numbers = labels.ids(kept.to_numpy())
    return Fields(items, _by_item(frame.filter(kept).with_columns(item=numbers), roles, table))


def _catalog_columns(table: Table, options: ReadOptions, unmet: dict[str, str]) -> Roles:
    chosen = given_columns(table, CATALOG_NAMES, options, must_exist=False)
    for role in chosen:
        unmet.pop(role, None)

    def free() -> list[str]:
        taken = {*chosen.values(), *shopify_order_columns(table.columns).values()}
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
            if role not in chosen:
                found = candidates(role, _outermost(role, free()), CATALOG_NAMES)
                if role == "available":
                    # Each may rule an item out, so none is passed over for a surer name.
                    every = {role: (frozenset[str]().union(*CATALOG_NAMES[role]),)}
                    found = candidates(role, free(), every)
                    chosen |= {f"{role} {n}": column for n, column in enumerate(found[1:])}
                    found = found[:1]
                # MongoDB gives every document an `_id`, whatever else names it.
                found = [column for column in found if column != "_id"] or found
                if column := only_one(table, role, found or _named_inside(role, free())):
                    chosen[role] = column
    roles = {role: column for role, column in chosen.items() if column is not None}
    if "catalog_item" not in roles:
        raise InputError(
            f"{table.name}: cannot tell which column is the item, among: {listed(table.columns)}. "
            "Name it with --catalog-item-column."
        )
    # Shops often have a one-line description and no title.
    described = "title" not in chosen and "description" in plain_name(roles.get("text", ""))
    if described and max(map(len, filled(table, roles["text"])), default=0) <= _LONGEST_TITLE:
        roles["untitled"] = roles["text"]
    return roles


def _outermost(role: str, columns: list[str]) -> list[str]:
    """A review's title or a seller's id is not the item's."""
    outer = [column for column in columns if "." not in column]
    return outer if outer or role not in ("catalog_item", "title") else columns


def _named_inside(role: str, columns: list[str]) -> list[str]:
    """Such as `genres.name`, from `genres: [{id, name}]`."""
    return [
        column
        for column in columns
        if column.endswith((".name", ".title"))
        and role in ("category", "tags")
        and plain_name(column.rpartition(".")[0]) in CATALOG_NAMES[role][0]
    ]


def _is_movielens_100k(table: Table) -> bool:
    shaped = not table.named and len(table.columns) == 5 + len(_MOVIELENS_GENRES)
    return shaped and all(set(filled(table, flag)) <= {"0", "1"} for flag in table.columns[5:])


def _flagged(frame: pl.DataFrame, flags: list[str]) -> pl.Series:
    genres = [
        pl.when(pl.col(flag).cast(pl.String) == "1").then(pl.lit(genre))
        for flag, genre in zip(flags[1:], _MOVIELENS_GENRES[1:], strict=True)
    ]
    return frame.select(pl.concat_str(genres, separator="|", ignore_nulls=True)).to_series()


def _availability(frame: pl.DataFrame, role: str, column: str, bad: dict[int, str]) -> pl.Expr:
    meanings = {}
    for text in frame[role].drop_nulls().unique():
        word = plain_name(text.rpartition("schema.org/")[2])
        if word in _AVAILABLE:
            meanings[text] = _AVAILABLE[word]
        elif counts := readings(text):
            meanings[text] = max(counts.values()) > 0
        elif text.lower() not in BLANK_WORDS:
            for place in frame.filter(pl.col(role) == text)["place"]:
                bad[place] = f"{column} {quoted(text)} is not yes, no or a number in stock"
    return pl.col(role).replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def _names_in(cells: pl.Series, column: str, was_list: bool) -> pl.Series:
    """Split `a|b`, `['a', 'b']` and, under a plural heading, `a, b`. One mark serves a column."""
    if was_list:
        lists = cells.str.split(LIST_MARK)
    elif cells.drop_nulls().str.contains(_JSON_NAMES).all():
        lists = cells.str.json_decode(pl.List(pl.String))
    elif cells.drop_nulls().str.contains(r"^(\[.*\]|\{.*\})$").all():
        quoted_names = r"""\"[^"]*"|'[^']*'|[^,\s\[\]{}][^,\[\]{}]*"""
        lists = cells.str.extract_all(quoted_names).list.eval(pl.element().str.strip_chars("\"'"))
    else:
        plural = plain_name(column).endswith("s")
        marks = [LIST_MARK, "|", *(";," if plural else "")]
        present = (mark for mark in marks if cells.str.contains(mark, literal=True).any())
        lists = cells.str.split(next(present, LIST_MARK))
    name = pl.element().str.strip_chars()
    return lists.list.eval(name.filter(~name.is_in(["", "(no genres listed)"])))


def _by_item(frame: pl.DataFrame, roles: Roles, table: Table) -> pl.DataFrame:
    """Of an item's rows in one table, the first to say gives a text, and the last availability."""
    frame = frame.drop("place")
    for role in {"category", "tags"}.intersection(frame.columns):
        column = roles.get(role, "")
        frame = frame.with_columns(_names_in(frame[role], column, column in table.lists))
    frame = frame.with_columns(pl.col(pl.String).str.replace_all(LIST_MARK, " ", literal=True))
    frame = frame.rename({"category": "categories"}, strict=False)
    return by_item(frame, earliest={"title", "untitled", "text", "group"})

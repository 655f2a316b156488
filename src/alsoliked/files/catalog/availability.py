"""Whether an item is for sale. Each of several columns may rule it out."""

import polars as pl

from alsoliked.files import vocabulary as names
from alsoliked.files.catalog.roles import lists_orders
from alsoliked.files.columns.lookup import Roles, named
from alsoliked.files.columns.numbers import BLANK_WORDS, readings
from alsoliked.files.escapes import quoted
from alsoliked.files.formats.table import MARKS, Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import plain_name

_YES = (
    "true t yes y x available instock active enabled visible preorder backorder onbackorder "
    "limitedavailability published publish continue notify"
)
_NO = (
    "false f no n unavailable notavailable outofstock soldout discontinued inactive disabled "
    "hidden draft archived unlisted unpublished deleted trash deny"
)
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


class Availability:
    def __init__(self, table: Table, roles: Roles, options: ReadOptions) -> None:
        columns = [column for column in table.columns if column not in roles.values()]
        if "available" in roles or (options.available_column or "").lower() == "none":
            columns = []
        own = [] if lists_orders(table) else [column for column in columns if "." not in column]
        self._stock = named(columns, names.STOCK)
        # These must hold yes, no or a count.
        self._plain = [roles["available"]] if "available" in roles else self._stock.copy()
        self._plain += named(columns, names.CATALOG_NAMES["available"][0] | names.ACTIVE)
        self._states, self._published = named(own, names.STATE), named(own, names.PUBLISHED)
        self._withdrawn = named(own, names.WITHDRAWN)
        self._backorders = named(own, names.BACKORDERS)
        self._trackers = named(own, names.STOCK_TRACKER)
        self.columns = [
            *(*self._plain, *self._states, *self._published, *self._withdrawn),
            *(*self._backorders, *self._trackers),
        ]

    def of(self, frame: pl.DataFrame) -> tuple[pl.Series, dict[int, str]]:
        """For each row yes, no or null; and what is wrong with the rows that cannot be read."""
        texts = {column: frame[column].cast(pl.String).fill_null("") for column in self.columns}
        said = {column: _meanings(texts[column], column not in self._states) for column in texts}
        bad = {}
        for column in self._plain:
            rows = said[column].is_null().arg_true()
            words = texts[column].gather(rows).str.strip_chars(MARKS).str.to_lowercase()
            for row in rows.filter(~words.is_in([*BLANK_WORDS, "nan"])):
                value = quoted(texts[column][row])
                bad[row] = f"{column} {value} is not yes, no or a number in stock"
        for column in self._stock:
            for tracker in self._trackers:
                said[column] = said[column].set(texts[tracker] == "", True)
            for policy in self._backorders:
                said[column] = said[column] | said[policy].fill_null(False)
        verdicts = [said[column] for column in self._plain + self._states]
        verdicts += [~said[column] for column in self._withdrawn]
        # `published` may as well be a year.
        flags = (name for name in self._published if not texts[name].str.contains(r"\d\d").any())
        verdicts += [said[column] for column in flags]
        if not verdicts:
            return pl.Series(dtype=pl.Boolean).clear(len(frame)), bad
        counts = pl.DataFrame([each.cast(pl.Int8).alias(str(n)) for n, each in enumerate(verdicts)])
        return counts.min_horizontal() > 0, bad


def _meanings(texts: pl.Series, counts: bool) -> pl.Series:
    meanings = {}
    for text in texts.unique():
        if (word := plain_name(text.rpartition("schema.org/")[2])) in _WORDS:
            meanings[text] = _WORDS[word]
        elif counts and (numbers := readings(text)):
            meanings[text] = max(numbers.values()) > 0
    return texts.replace_strict(meanings, default=None, return_dtype=pl.Boolean)

"""The rows of an order export that are no purchase, as their order was cancelled or refunded."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from alsoliked.files.columns.labels import Labels
from alsoliked.files.columns.numbers import BLANK_WORDS
from alsoliked.files.vocabulary import CANCELLED_AT, plain_name
from alsoliked.kernels.arrays import Array, Mask

# For each reason to leave a row out, the statuses that give it, by plain name.
_SPELLINGS = {
    "cancelled": "cancelled canceled cancel void voided",
    "refunded": "refunded refund fullyrefunded chargeback reversed paypalreversed",
    "failed": "failed paymentfailed declined denied rejected fraud suspectedfraud",
    "deleted": "trash trashed deleted spam",
    "draft": "draft autodraft checkoutdraft",
}
_REASONS = {word: reason for reason, words in _SPELLINGS.items() for word in words.split()}
VOID = frozenset(_SPELLINGS)
# Orders that were left out for these reasons may yet go through.
UNSETTLED = ("failed", "draft", "deleted")
_NO_DATE = {*map(plain_name, BLANK_WORDS), "nan", "nat", "false", "no"}
# What MySQL, Go, .NET and Unix write for a date that was never set.
_ZERO_DATE = re.compile(r"0+z?|(00010101|19700101)(t?\d*z?)?")


class Statuses:
    """Reads the roles "status", "status 2" and so on."""

    def __init__(self, roles: Mapping[str, str], sheet_like: bool) -> None:
        self.columns = {
            column: Labels(sheet_like)
            for role, column in roles.items()
            if role.startswith("status")
        }
        self._has_orders = "basket" in roles

    def add(self, frame: pl.DataFrame) -> None:
        for column, labels in self.columns.items():
            labels.add(frame[column])

    def void(
        self, orders: Array, items: Array, amounts: Array | None
    ) -> Iterator[tuple[str, Mask]]:
        """Each reason to leave rows out, and the rows. `orders` are hashes, with 0 for none."""
        for column, labels in self.columns.items():
            labels.finish()
            reasons = pl.Series(self._reasons(column, labels.texts.to_list()), dtype=pl.String)
            blank = labels.blank() if self._has_orders else None
            if blank is not None and not _is_of_orders(column, orders, blank):
                blank = None
            for reason in sorted(set(reasons) - {""}):
                rows = labels.where(reasons == reason)
                assert rows is not None
                if blank is not None:
                    # Shopify gives the status on an order's first line alone.
                    rows |= blank & np.isin(orders, orders[rows & (orders != 0)])
                if amounts is not None and (returns := rows & (amounts < 0)).any():
                    # A refund of a line that still counts must stay, to subtract from it.
                    lines = orders + items.astype(np.uint64)
                    rows[returns] = np.isin(lines[returns], lines[rows & ~returns])
                yield reason, rows

    def _reasons(self, column: str, texts: list[str]) -> list[str]:
        if plain_name(column.rpartition(".")[2]) in CANCELLED_AT:
            words = list(map(plain_name, texts))
            return [
                "cancelled" * (w not in _NO_DATE and not _ZERO_DATE.fullmatch(w)) for w in words
            ]
        # WooCommerce's tables have `wc-cancelled`.
        words = [plain_name(text.removeprefix("wc-")) for text in texts]
        reasons = dict(_REASONS)
        if self._has_orders:
            # A library's loan is returned too, but has no order.
            reasons["returned"] = "refunded"
            if "complete" in words:
                # Magento closes an order by refunding it. Elsewhere, closed means complete.
                reasons["closed"] = "refunded"
        return [reasons.get(word, "") for word in words]


def _is_of_orders(column: str, orders: Array, blank: Mask) -> bool:
    """Whether a status speaks for its whole order, and not just for its line."""
    name = plain_name(column)
    if "line" in name or "item" in name:
        return False
    # A column that marks odd lines leaves most orders wholly blank.
    return name != "status" or np.isin(orders, orders[~blank]).mean() > 0.9

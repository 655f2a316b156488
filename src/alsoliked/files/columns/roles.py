"""Which column plays which role."""

import re

from alsoliked.data.event_types import DISLIKE, PURCHASE, meaning_of
from alsoliked.errors import InputError
from alsoliked.files import vocabulary as names
from alsoliked.files.columns.lookup import (
    Chosen,
    Roles,
    candidates,
    flag,
    given_columns,
    item_names,
    listed,
    named,
    numbered,
    only_one,
    surest_items,
    unknown_ids,
)
from alsoliked.files.columns.numbers import YES_NO, readings
from alsoliked.files.columns.samples import (
    describes,
    filled,
    grouped,
    holds,
    holds_dates,
    is_shared,
    kind_of,
    mostly,
)
from alsoliked.files.columns.times import CLOCK
from alsoliked.files.columns.unnamed import SMALL_NUMBER, by_position
from alsoliked.files.formats.table import Table
from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import EVENT_NAMES, MONEY_NAMES, plain_name

# For a role, the one whose column says who or what it was where its own is blank.
FALLBACKS = {"user": "visitor", "item": "item name"}
# Of a table with more columns than this, the rest are known by their names alone.
MOST_SAMPLED = 50
_FLAGGED = (PURCHASE, DISLIKE, "like", "view", "click", "play", "add_to_cart", "add_to_wishlist")
_VISITORS = {"visitor": names.VISITOR}
_ITEM_IDS = {"item": EVENT_NAMES["item"][:2]}


def event_columns(
    table: Table, options: ReadOptions, ids_only: bool = False, revenue: bool = False
) -> Roles:
    """The roles are those of `EVENT_NAMES` and `FALLBACKS`, with `revenue` those of `MONEY_NAMES`.

    Also "clock", a time of day kept apart from its date; and any number of statuses and outcomes.
    """
    roles = ["user", "item"] if ids_only else list(EVENT_NAMES)
    chosen = given_columns(table, [*roles, *(() if ids_only else MONEY_NAMES)], options)
    chooser = _Chooser(table, chosen)
    if table.named:
        chooser.by_name(roles)
    else:
        if "item" not in chosen:
            _refuse_grid(table)
        by_position(table, chosen, ids_only)
    for role in ("user", "item"):
        if not chosen.get(role) and (role == "item" or not chosen.get("basket")):
            _refuse_grid(table)
            raise _missing(table, role)
    if chosen.get("user") == chosen["item"]:
        raise InputError(f"{table.name}: {chosen['item']} cannot be both the user and the item.")
    if not ids_only:
        chooser.statuses(options)
        if table.named:
            chooser.by_values(revenue)
    return {role: column for role, column in chosen.items() if column is not None}


def _own_name(column: str) -> str:
    return plain_name(column.rpartition(".")[2])


def outcome_type(column: str) -> str | None:
    """The type of event that a 1 in a column such as `is_clicked` stands for."""
    name = names.AROUND_OUTCOME.sub("", _own_name(column))
    # A count of views, or the number of an order, may happen to start with ones.
    is_flag = not name.endswith("s") and name not in (*names.ORDER, "sale")
    kind = meaning_of(name)
    return names.OUTCOMES.get(name, kind if is_flag and kind in _FLAGGED else None)


def _refuse_grid(table: Table) -> None:
    """A column of ratings for each item would otherwise pass for items called 1 to 5."""

    def holds_ratings(column: str) -> bool:
        return all(SMALL_NUMBER.fullmatch(text) for text in filled(table, column)[1:])

    if len(table.columns) >= 5 and all(map(holds_ratings, table.columns[1:MOST_SAMPLED])):
        raise InputError(
            f"{table.name} seems to have a column for each item. Unpivot it into rows of user, "
            "item and rating; or, if one column holds the items, name it with --item-column."
        )


def _missing(table: Table, role: str) -> InputError:
    if len(table.columns) == 1:
        hint = " If it has more, pass --separator; if each line is a basket, pass --baskets."
        return InputError(
            f"{table.name} has one column, and a user and an item need two."
            + hint * table.sheet_like
        )
    headless = ", or pass --no-header if that is data" if table.sheet_like and table.named else ""
    return InputError(
        f"{table.name}: cannot tell which column is the {role}, among: {listed(table.columns)}. "
        f"Name it with {flag(role)}{headless}."
    )


class _Chooser:
    """Adds to `chosen` the roles that are still open."""

    def __init__(self, table: Table, chosen: Chosen) -> None:
        self.table, self.chosen = table, chosen
        self.of_order = names.shopify_order_columns(table.columns)

    def free(self) -> list[str]:
        taken = {*self.chosen.values(), *self.of_order.values()}
        return [column for column in self.table.columns if column not in taken]

    def depth(self, role: str) -> str:
        return self.table.lists.get(self.chosen.get(role) or "", "")

    def levels(self, role: str) -> list[list[str]]:
        """The free columns that describe an event, by the list they are in, innermost first."""
        inner = max(self.depth("user"), self.depth("item"), key=len)
        parts = inner.split(".")
        paths = [".".join(parts[:count]) for count in range(len(parts), -1, -1)]
        if inner == self.depth("user") or role in ("rating", "amount", "value", *MONEY_NAMES):
            # A film's own rating, date and type say nothing of one review.
            paths = [inner]
        lists, free = self.table.lists, self.free()
        return [[column for column in free if lists.get(column, "") == path] for path in paths]

    def near(self, role: str) -> list[str]:
        return [column for level in self.levels(role) for column in level]

    def by_name(self, roles: list[str]) -> None:
        table, chosen = self.table, self.chosen
        order = self.of_order.get("name")
        if order and "basket" in roles and order not in chosen.values():
            chosen.setdefault("basket", order)
        for role in roles:
            if role not in chosen and (column := only_one(table, role, self._named(role))):
                chosen[role] = column
        unknown = unknown_ids(self.free())
        lacking = [role for role in ("user", "item") if role not in chosen]
        if lacking == ["user"] and (basket := chosen.get("basket")):
            people = [name for name in unknown if describes(table, name, basket)]
            if people := [name for name in people if len(set(filled(table, name))) > 1]:
                raise InputError(
                    f"{table.name}: cannot tell whether {listed(people)} is the customer. Name it "
                    "with --user-column, or pass --user-column none to take baskets for people."
                )
        elif len(lacking) == len(unknown) == 1:
            chosen[lacking[0]] = unknown[0]

    def _named(self, role: str) -> list[str]:
        if role in ("user", "item"):
            return self._ids(role)
        table, chosen = self.table, self.chosen
        by_level = (candidates(role, level, EVENT_NAMES) for level in self.levels(role))
        found = next(filter(None, by_level), [])
        if role == "time":
            clocks = [column for column in found if holds(table, column, CLOCK.fullmatch)]
            found = [column for column in found if column not in clocks]
            if len(found) == len(clocks) == 1:
                chosen["clock"] = clocks[0]
            # `event_date` gives way to `event_timestamp`.
            finer = {
                re.sub("time(stamp)?$", "date", plain_name(name)): name for name in found[::-1]
            }
            if len(finer) == 1 < len(found):
                return [column for column in found if not plain_name(column).endswith("date")]
        elif role == "basket" and len(found) > 1:
            return self._baskets(found)
        elif role == "id":
            nested = self.depth("user") or self.depth("item")
            return [name for name in found[:1] if name != "_id" and "." not in name and not nested]
        elif role == "value":
            if chosen.get("amount") or (chosen.get("rating") and not chosen.get("type")):
                return []
            nameless = [column for column in self.free()[-1:] if column == "3"]
            found = found or [column for column in nameless if kind_of(table, column) == "numbers"]
            only_one(table, "rating", found)
        elif role == "position":
            return [column for column in found[:1] if self._orders_events(column)]
        return found

    def _ids(self, role: str) -> list[str]:
        free = self.free()
        found = candidates(role, free, EVENT_NAMES)
        own = [column for column in free if column in ("_id", "id")]
        other = "item" if role == "user" else "user"
        if self.depth(other) and own and not named(free, EVENT_NAMES[role][0]):
            # A document that holds a list of reviews is itself the item.
            return own[:1]
        if role == "item" and found and "id" in own and not candidates(role, free, _ITEM_IDS):
            # Beside a title, a bare id may be the item's or the row's.
            return [*found, "id"]
        found = [column for column in found if not named([column], names.VISITOR[0])] or found
        if role == "item":
            return surest_items(self.table, found)
        # Two people may have one name, but not one email address.
        return [
            name for name in found if not re.search("(?<!user)name$", plain_name(name))
        ] or found

    def _baskets(self, found: list[str]) -> list[str]:
        """An order outranks its cart and its payment, and its id a count of one's own orders."""
        table, user = self.table, self.chosen.get("user")
        found = [name for name in found if "order" in plain_name(name)] or found
        if len(found) != 2 or not user:
            return found
        counting = [name for name in found if is_shared(table, name, user)] or [
            name for name in found if filled(table, name)[:1] == ["1"] and name[-2:].lower() != "id"
        ]
        if len(counting) != 1 or kind_of(table, counting[0]) != "numbers":
            return found
        self.chosen.setdefault("position", counting[0])
        return [column for column in found if column not in counting]

    def _orders_events(self, column: str) -> bool:
        """With no times, a number that recurs for one person is a rank on a page."""
        table, chosen = self.table, self.chosen
        if kind_of(table, column) not in ("numbers", "epochs", "blank"):
            return False
        if chosen.get("time") or chosen.get("basket") or not chosen.get("user"):
            return True
        groups = [list(filter(None, each)) for each in grouped(table, column, chosen["user"] or "")]
        return 10 * sum(len(set(group)) for group in groups) >= 9 * sum(map(len, groups))

    def statuses(self, options: ReadOptions) -> None:
        table, chosen = self.table, self.chosen
        # Beside ratings, a plain `status` is as likely to be the film's.
        rated = chosen.get("rating") and not chosen.get("basket")
        known = names.STATUS if rated else names.STATUS | {"status"}
        if given := given_columns(table, ["status"], options):
            found = list(filter(None, given.values()))
        else:
            # Of an order or its line: `order.status` and `lines.status`, not `customer.status`.
            own = {
                name: name.removeprefix(table.lists.get(name, "")) for name in self.near("status")
            }
            found = [name for name in table.columns if plain_name(own.get(name, "")) in known]
        chosen |= numbered("status", found)

    def by_values(self, revenue: bool) -> None:
        """The roles that a name alone does not settle."""
        table, chosen = self.table, self.chosen
        item = chosen["item"] or ""
        if chosen.get("user") and not self.depth("user"):
            near = self.near("user")
            # Beside orders, a device is as likely to be the till.
            devices = named(near, frozenset({"deviceid"})) if chosen.get("type") else []
            devices = [column for column in devices if kind_of(table, column) == "words"]
            self._first("visitor", candidates("visitor", near, _VISITORS) or devices)
        if chosen.get("basket") or "sku" in plain_name(item):
            near, basket = self.near("amount"), chosen.get("basket")
            # A bare `name` is the item's, and not the buyer's, if one order has several.
            bare = [name for name in near if basket and plain_name(name) == "name"]
            bare = [name for name in bare if is_shared(table, basket or "", name)]
            self._first("item name", item_names(near, item) or bare)
        if "time" not in chosen:
            dated = [name for name in self.near("time")[:MOST_SAMPLED] if self._is_time(name)]
            self._first("time", dated if len(dated) == 1 else [])
        if not chosen.keys() & {"amount", "value"}:
            near = self.near("amount")
            lengths = [] if chosen.get("rating") else named(near, names.DURATION)
            spent = [name for name in near if names.TIME_SPENT.fullmatch(_own_name(name))]
            spent += [column for column in lengths if not describes(table, column, item)]
            self._first("amount", [name for name in spent if kind_of(table, name) == "numbers"])
        if not chosen.keys() & {"type", "rating", "value"}:
            self._outcomes()
        if revenue and not chosen.keys() & MONEY_NAMES.keys():
            self._money()

    def _first(self, role: str, columns: list[str]) -> None:
        if columns:
            self.chosen[role] = columns[0]

    def _is_time(self, column: str) -> bool:
        table, name = self.table, plain_name(column)
        if names.OTHER_DATES.search(name):
            return False
        if names.TIME_NAME.search(name):
            return holds_dates(table, column) or mostly(table, column, _is_epoch)
        return holds_dates(table, column) and not describes(
            table, column, self.chosen["item"] or ""
        )

    def _outcomes(self) -> None:
        kinds = {column: outcome_type(column) for column in self.near("amount")}
        # What else a line of an order says does not undo its purchase.
        wanted = (PURCHASE,) if self.chosen.get("basket") else ("", *_FLAGGED)
        found = [column for column, kind in kinds.items() if kind in wanted]
        found = [column for column in found if mostly(self.table, column, _is_yes_or_no)]
        if [kinds[column] for column in found] == ["like"]:
            self.chosen["rating"] = found[0]
        elif found:
            self.chosen |= numbered("outcome", found)
            if not self.chosen.get("time") and plain_name(self.chosen.get("position")).startswith(
                "pos"
            ):
                del self.chosen["position"]

    def _money(self) -> None:
        table, basket, near = self.table, self.chosen.get("basket"), self.near("revenue")
        totals, unsure = (named(near, tier) for tier in MONEY_NAMES["revenue"])
        prices = named(near, MONEY_NAMES["price"][0])
        # An order's total is the same on each of its lines, or is on the first alone.
        of_orders: list[str] = []
        if not names.is_store_export(table.columns):
            totals += [] if prices or self.of_order else unsure
            repeated = [name for name in totals if basket and describes(table, name, basket)]
            of_orders = repeated + named(near, names.ORDER_TOTAL) if basket else []
            totals = [name for name in totals if name not in repeated]
        for role, found in (("revenue", totals), ("price", prices), ("order_total", of_orders)):
            if found:
                self.chosen[role] = found[0]
                break


def _is_epoch(text: str) -> bool:
    """Or a date such as 20240305, or a spreadsheet's count of days."""
    return re.fullmatch(r"(19|20)\d{6}|(1\d{9}(\d{3})*|4\d{4})(\.\d+)?", text) is not None


def _is_yes_or_no(text: str) -> bool:
    return text.lower() in YES_NO or any(
        abs(number) in (0, 1) for number in readings(text).values()
    )

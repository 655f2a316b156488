"""Where the data starts in a grid of text, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from alsoliked.files.options import ReadOptions
from alsoliked.files.vocabulary import Vocabulary, plain_name, roles_of

MAX_TITLE_ROWS = 50
FIGURE = re.compile(r"[-+]?[.,]?\d[\d.,:/ TZ+-]*")

Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    header: Sequence[str] | None
    start: int
    """The first row of data."""
    width: int
    titles: int
    """How many rows above the table hold something."""


def filled_width(row: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def find_layout(rows: Grid, vocabulary: Vocabulary, options: ReadOptions) -> Layout:
    """`rows` are the first of the grid, with their cells trimmed."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not filled:
        return Layout(None, len(rows), 0, 0)
    top = filled[:MAX_TITLE_ROWS]
    first = next((at for at in top if not _is_title(rows[at])), top[0])
    header = None
    if options.header is not False:
        scores = [known_names(rows[at], vocabulary, options) for at in top]
        if max(scores) >= 2:
            header = top[scores.index(max(scores))]
        elif options.header or _unlike_the_rest(rows[first], rows[first + 1 :], vocabulary):
            header = first
    if header is not None:
        names, below = rows[header], rows[header + 1 :]
        if names[0] == "#" and all(len(row) < len(names) for row in below):
            names = names[1:]
        width = len(names)
        # A separator at the end of each line makes no column for a split value to slip into.
        while (
            width
            and not names[width - 1]
            and 2 * sum(filled_width(row) >= width for row in below) <= len(below)
        ):
            width -= 1
        return Layout(names, header + 1, width, filled.index(header))
    widths = Counter(len(rows[at]) for at in filled if at >= first)
    width = max(widths, key=lambda width: (widths[width], width))
    # An event with no amount may end at its type, but a comma in a title makes no new column.
    longer = [row for row in rows[first:] if filled_width(row) > width]
    if (
        width == 3
        and longer
        and all(FIGURE.fullmatch(row[3]) and not FIGURE.fullmatch(row[2]) for row in longer)
    ):
        width = 4
    return Layout(None, first, width, filled.index(first))


def known_names(row: Sequence[str], vocabulary: Vocabulary, options: ReadOptions) -> int:
    """How many cells are names of columns. A row with a figure must name the user and item."""
    given = {
        plain_name(value)
        for name, value in msgspec.structs.asdict(options).items()
        if name.endswith("_column") and value and not value.isdigit()
    }
    roles = {cell: roles_of(cell, vocabulary) for cell in row if 0 < len(cell) < 100}
    found = set().union(*roles.values())
    if any(FIGURE.fullmatch(cell) for cell in row) and not {"user", "item"} <= found:
        return 0
    named = sum(plain_name(cell) in given for cell in roles)
    # Words such as "book" and "rating" are data too, but hardly beside a word for a person.
    sure = named or found & {"user", "basket", "catalog_item"}
    return len(found) + 2 * named if sure else 0


def _is_title(row: Sequence[str]) -> bool:
    return sum(map(bool, row)) < 2 or row[0] == "#" or row[0].startswith("# ")


def _unlike_the_rest(row: Sequence[str], rest: Grid, vocabulary: Vocabulary) -> bool:
    """Words that never come again, over a column of figures or with a usual name among them."""
    if any(FIGURE.fullmatch(cell) for cell in row):
        return False
    evidence = False
    for at, cell in enumerate(row):
        below = [other[at] for other in rest if at < len(other) and other[at]]
        if cell and cell in below:
            return False
        figures = sum(bool(FIGURE.fullmatch(value)) for value in below)
        evidence |= bool(cell) and figures > 0.9 * len(below)
        evidence |= plain_name(cell).endswith("id") and bool(roles_of(cell, vocabulary))
        evidence |= plain_name(cell) in ("user", "item", "customer", "product", "sku")
    return evidence


def is_basket_header(row: Sequence[str], options: ReadOptions) -> bool:
    """Such as `Item 1,Item 2`. Items may be called that too, so they must count up from 1."""
    if options.header is not None:
        return options.header
    names = [plain_name(cell) for cell in row if cell]
    counted = (
        [f"{word}{number + 1}" for number in range(len(names))] for word in ("item", "product")
    )
    return names in (["items"], ["products"], ["basket"]) or (len(names) > 1 and names in counted)

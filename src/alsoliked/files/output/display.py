"""Results as people read them: a cell as text, and rows as a table."""

import os
import sys
from collections.abc import Mapping
from itertools import repeat
from typing import Any, BinaryIO

import numpy as np

from alsoliked.files.escapes import printable

_RULES = {
    "trending": "trending ({1})",
    "bought": "bought before ({1})",
    "due": "due again ({1})",
    "pin": "pinned",
    "boost": "boosted for {} ({})",
    "segment": "people with {} ({})",
    "taste": "their taste ({1})",
}
_FLOATS = (float, np.floating)


def readable(value: Any) -> str:
    """A cell as people read it; a list of reasons becomes `Doom (0.52), Myst (0.31)`."""
    if value is None:
        return ""
    if isinstance(value, _FLOATS):
        return (
            f"{value:.4g}"
            if 0 < abs(float(value)) < 0.001
            else f"{value:.4f}".rstrip("0").rstrip(".")
        )
    if isinstance(value, list | tuple):
        return ", ".join(map(readable, value))
    if isinstance(value, dict):
        known = {key: inner for key, inner in value.items() if inner is not None}
        for rule, words in _RULES.items():
            if rule in value:
                return words.format(value[rule], readable(value["score"]))
        names = [known[key] for key in ("title", "item", "user") if key in known]
        details = [readable(known[key]) for key in ("input", "score") if key in known]
        if not names:
            return " ".join(map(readable, known.values()))
        return f"{names[0]} ({' '.join(details)})" if details else str(names[0])
    return str(value)


def write_table(columns: Mapping[str, list[Any]], file: BinaryIO, to_terminal: bool) -> None:
    """One line a row, never cut or wrapped, so that an id can be copied and `grep` works."""
    padded = [_padded(name, values) for name, values in columns.items()]
    lines = list(map(str.rstrip, map("  ".join, zip(*padded, strict=True))))
    if to_terminal and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        lines[0] = f"\x1b[1m{lines[0]}\x1b[0m"
    encoding = (to_terminal and sys.stdout.encoding) or "utf-8"
    file.write("\n".join([*lines, ""]).encode(encoding, "backslashreplace"))


def _padded(name: str, values: list[Any]) -> list[str]:
    """A heading and its cells at one width, with numbers to the right."""
    kinds = set(map(type, values))
    numeric = any(issubclass(kind, int | float | np.number) for kind in kinds)
    pad = str.rjust if numeric and name not in ("user", "item", "similar") else str.ljust
    cells = [name, *map(str if kinds <= {str, int} else _table_cell, values)]
    if (text := "".join(cells)).isascii() and text.isprintable():
        return list(map(pad, cells, repeat(max(map(len, cells)))))
    from rich.cells import cell_len

    # A character may take two places, or none.
    shown = {cell: printable(cell) for cell in set(cells)}
    widths = {cell: cell_len(text) for cell, text in shown.items()}
    widest = max(widths.values())
    shown = {cell: pad(text, len(text) + widest - widths[cell]) for cell, text in shown.items()}
    return [shown[cell] for cell in cells]


def _table_cell(value: Any) -> str:
    if isinstance(value, _FLOATS) and not 0 < abs(float(value)) < 0.001:
        return f"{value:.4f}"
    return readable(value)

"""Results as people read them: a cell as text, and rows as a table."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from alsoliked.files.escapes import printable


def readable(value: Any) -> str:
    """A cell as people read it; a list of reasons becomes `Doom (0.52), Myst (0.31)`."""
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        return (
            f"{value:.4g}"
            if 0 < abs(float(value)) < 0.001
            else f"{value:.4f}".rstrip("0").rstrip(".")
        )
    if isinstance(value, list | tuple):
        return ", ".join(map(readable, value))
    if isinstance(value, dict):
        known = {key: inner for key, inner in value.items() if inner is not None}
        names = [known[key] for key in ("title", "item", "user") if key in known]
        details = [readable(known[key]) for key in ("input", "score") if key in known]
        if not names:
            return " ".join(map(readable, known.values()))
        return f"{names[0]} ({' '.join(details)})" if details else str(names[0])
    return str(value)


def write_table(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], file: BinaryIO, to_terminal: bool
) -> None:
    """One line a row, never cut or wrapped, so that an id can be copied and `grep` works."""
    from rich.cells import cell_len

    padded = []
    for name in columns:
        values = [row.get(name) for row in rows]
        numeric = name not in ("user", "item", "similar") and any(
            isinstance(value, int | float | np.number) for value in values
        )
        cells = [name, *(printable(_table_cell(value)) for value in values)]
        widths = list(map(cell_len, cells))
        widest = max(widths)
        gaps = (" " * (widest - width) for width in widths)
        pairs = zip(cells, gaps, strict=True)
        padded.append([gap + cell if numeric else cell + gap for cell, gap in pairs])
    lines = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    if to_terminal and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        lines[0] = f"\x1b[1m{lines[0]}\x1b[0m"
    encoding = (to_terminal and sys.stdout.encoding) or "utf-8"
    file.write("".join(f"{line}\n" for line in lines).encode(encoding, "backslashreplace"))


def _table_cell(value: Any) -> str:
    if isinstance(value, float | np.floating) and not 0 < abs(float(value)) < 0.001:
        return f"{value:.4f}"
    return readable(value)

"""Finding a page of the records that hold some text, without visiting each in Python."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from alsoliked.data.catalog import fold
from alsoliked.kernels.arrays import Array, Mask, starts_of

# No character has this byte in UTF-8, so no match can span two texts.
_EDGE = b"\xff"


class Index:
    """Every record's texts as one run of bytes, the largest record first."""

    def __init__(self, sizes: Array, *columns: Sequence[str | None]) -> None:
        self._order = np.argsort(-sizes.astype(np.int64), kind="stable")
        texts = [_bytes(column[n] or "") for n in self._order.tolist() for column in columns]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + len(_EDGE)
        self._starts = starts_of(lengths)[:: len(columns)].copy()
        self._content = _EDGE.join([b"", *texts, b""])

    def page(self, query: str, allowed: Mask | None, offset: int, n: int) -> list[int]:
        """Those that equal the query, then those that start with it, then those that hold it."""
        if not (wanted := _bytes(fold(query))):
            order = self._order if allowed is None else self._order[allowed[self._order]]
            return list(map(int, order[offset : offset + n]))
        found = (number for number in self._matches(wanted) if allowed is None or allowed[number])
        return list(islice(found, offset, offset + n))

    def _matches(self, wanted: bytes) -> Iterator[int]:
        content, starts, seen = self._content, self._starts, set()
        if (first := content.find(wanted)) < 0:
            return
        for pattern in (_EDGE + wanted + _EDGE, _EDGE + wanted, wanted):
            at = first - 1
            while (at := content.find(pattern, at)) >= 0:
                place = int(starts.searchsorted(at, "right")) - 1
                if place not in seen:
                    seen.add(place)
                    yield int(self._order[place])
                at = int(starts[place + 1])


def _bytes(text: str) -> bytes:
    return text.casefold().encode(errors="surrogatepass")

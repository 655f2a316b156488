"""Finding a page of the records that hold some text, without visiting each in Python."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from alsoliked.data.titles import article_first, unaccented
from alsoliked.kernels.arrays import Array, Mask, starts_of

# No character has this byte in UTF-8, so no match can span two texts.
_EDGE = b"\xff"
# What stands before and after the query: it is the text, all but its year, its start, or a part.
_CLOSENESS = [(_EDGE, _EDGE), (_EDGE, b" ("), (_EDGE, b""), (b"", b"")]


class Index:
    """Every record's texts as one run of bytes, the largest record first."""

    def __init__(self, sizes: Array, *columns: Sequence[str | None]) -> None:
        self._order = np.argsort(-sizes.astype(np.int64), kind="stable")
        texts = [
            _EDGE.join(_spellings(column[n] or ""))
            for n in self._order.tolist()
            for column in columns
        ]
        lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + len(_EDGE)
        self._starts = starts_of(lengths)[:: len(columns)].copy()
        self._content = _EDGE.join([b"", *texts, b""])

    def page(self, query: str, allowed: Mask | None, offset: int, n: int) -> list[int]:
        """Those that equal the query, then those that start with it, then those that hold it."""
        if not any(wanted := _spellings(query.strip())):
            order = self._order if allowed is None else self._order[allowed[self._order]]
            return list(map(int, order[offset : offset + n]))
        found = (number for number in self._matches(wanted) if allowed is None or allowed[number])
        return list(islice(found, offset, offset + n))

    def _matches(self, spellings: list[bytes]) -> Iterator[int]:
        content, starts, seen = self._content, self._starts, set()
        firsts = {wanted: at for wanted in spellings if (at := content.find(wanted)) >= 0}
        for (before, after), wanted in product(_CLOSENESS, firsts):
            at = firsts[wanted] - 1
            while (at := content.find(before + wanted + after, at)) >= 0:
                place = int(starts.searchsorted(at, "right")) - 1
                if place not in seen:
                    seen.add(place)
                    yield int(self._order[place])
                at = int(starts[place + 1])


def _spellings(text: str) -> list[bytes]:
    plain = unaccented(text)
    both = [plain] if (turned := article_first(plain)) == plain else [plain, turned]
    return [each.encode(errors="surrogatepass") for each in both]

"""A catalogue as it is saved. A plain list needs no entries, so they are decoded on first use."""

from collections.abc import Sequence

import msgspec

from alsoliked.data.catalog import Catalog, Entry
from alsoliked.data.ids import Ids
from alsoliked.data.lazy import lazy
from alsoliked.kernels.arrays import Array


class _Titled(msgspec.Struct, gc=False):
    title: str | None = None


def pack(catalog: Catalog) -> tuple[bytes, dict[str, Array]]:
    """The entries, and what every list would otherwise work out from them."""
    arrays: dict[str, Array] = {"available": catalog.available, "groups": catalog.groups}
    return msgspec.msgpack.encode(catalog.entries), arrays


class PackedCatalog(Catalog):
    def __init__(self, items: Ids, packed: bytes, arrays: dict[str, Array]) -> None:
        super().__init__(items, ())
        del vars(self)["entries"]
        vars(self).update(arrays)
        self._packed = packed

    @lazy
    def entries(self) -> Sequence[Entry]:
        return msgspec.msgpack.decode(self._packed, type=list[Entry])

    def each_title(self) -> list[str | None]:
        return [entry.title for entry in msgspec.msgpack.decode(self._packed, type=list[_Titled])]

"""The id of a list that was served. It is signed and says all, so nothing is stored to issue one.

It holds the shelf, the time, a random number and a checksum of each item. The signature covers
the person as well, who cannot be read from it.
"""

import base64
import functools
import hmac
import os
import random
import struct
from binascii import b2a_base64
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

MOST_ITEMS = 100
"""Those further down a list earn no credit."""
_HEAD = struct.Struct(">qIq")
_BODIES = [struct.Struct(f"{_HEAD.format}{n}I").pack for n in range(MOST_ITEMS + 1)]
_SIGNATURE_BYTES = 12
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_LONGEST = 4 * (_HEAD.size + 4 * MOST_ITEMS + _SIGNATURE_BYTES) // 3
# A list's number need only differ from others'. Asking the system for each would give up the GIL.
_numbers = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_numbers.seed)


class Listed(NamedTuple):
    """One item's place in one list."""

    shelf: int
    time: int
    list: int
    place: int


@functools.lru_cache(maxsize=1024)
def shelf_key(name: str) -> int:
    """Short, as every row about a shelf has it."""
    return int.from_bytes(blake2b(name.encode(), digest_size=6).digest(), signed=True)


def issue(salt: str, shelf: int, person: int, time: float, items: Sequence[str]) -> str:
    items, number = items[:MOST_ITEMS], _numbers.getrandbits(63)
    body = _BODIES[len(items)](shelf, int(time), number, *_checksums(items))
    return b2a_base64(body + _signature(salt, person, body)).translate(_URL_SAFE, b"=\n").decode()


def _checksums(items: Iterable[str]) -> Iterable[int]:
    return map(crc32, map(str.encode, items))


def read(salt: str, text: str, item: str, people: Iterable[int]) -> Listed | None:
    """None unless this store issued it, to one of these people, for a list with this item."""
    try:
        whole = base64.urlsafe_b64decode(text[:_LONGEST] + "==")
    except ValueError:
        return None
    body, signature = whole[:-_SIGNATURE_BYTES], whole[-_SIGNATURE_BYTES:]
    if not any(hmac.compare_digest(signature, _signature(salt, one, body)) for one in people):
        return None
    checksums = [checksum for (checksum,) in struct.iter_unpack(">I", body[_HEAD.size :])]
    (own,) = _checksums([item])
    if own not in checksums:
        return None
    return Listed._make((*_HEAD.unpack_from(body), checksums.index(own)))


def _signature(salt: str, person: int, body: bytes) -> bytes:
    signer = _signer(salt).copy()
    signer.update(person.to_bytes(8, signed=True) + body)
    return signer.digest()


@functools.lru_cache(maxsize=64)
def _signer(salt: str) -> blake2b:
    """BLAKE2 is safe with its secret as a prefix. As a key, it would take a block of its own."""
    return blake2b(bytes.fromhex(salt), digest_size=_SIGNATURE_BYTES, person=b"list id")

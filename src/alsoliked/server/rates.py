"""Rate limits that hold across worker processes, in fixed memory and with no names kept."""

import hashlib
import time
from pathlib import Path

import numpy as np

SLOTS = 2**20


class Rates:
    """The generic cell rate algorithm: for each name, the time until which it has paid ahead.

    Names are hashed to slots with a secret, so nobody can choose to share another's. Two that do
    share a limit, and workers that race may miss one charge; neither is worth a lock.
    """

    def __init__(self, secret: str) -> None:
        self._key = hashlib.blake2s(secret.encode()).digest()
        self._paid_until: np.ndarray | None = None

    def share_through(self, file: Path) -> None:
        """Count together with every process that is given this file."""
        with file.open("ab") as made:
            if not made.tell():
                made.truncate(SLOTS * 8)
        self._paid_until = np.memmap(file, np.float64, "r+", shape=SLOTS)

    def charge(self, name: str, amount: int, limit: int, seconds: float) -> float:
        """Allow `limit` in any `seconds`. Returns 0, or else how long to wait, charging nothing."""
        if self._paid_until is None:
            self._paid_until = np.zeros(SLOTS)
        digest = hashlib.blake2s(name.encode(), key=self._key, digest_size=8).digest()
        slot, now = int.from_bytes(digest) % SLOTS, time.monotonic()
        ahead = max(0.0, float(self._paid_until[slot]) - now) + amount * seconds / limit
        if ahead > seconds:
            return ahead - seconds
        self._paid_until[slot] = now + ahead
        return 0.0

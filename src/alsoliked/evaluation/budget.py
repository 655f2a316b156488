"""A length of time, and a way to stop work that would outlast it."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

RETRY_SECONDS = 0.01


class OutOfTime(BaseException):
    """Like Ctrl-C it is no `Exception`, so that nothing on the way out takes it for a failure."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raise `OutOfTime` in the block when time is up, as Ctrl-C would stop a fit.

        That takes the main thread and an alarm that nobody else uses. Otherwise the block runs on.
        """
        if not (
            hasattr(signal, "setitimer")
            and threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGALRM) == signal.SIG_DFL
            and not signal.getitimer(signal.ITIMER_REAL)[0]
        ):
            yield
            return
        signal.signal(signal.SIGALRM, _stop)
        try:
            signal.setitimer(signal.ITIMER_REAL, max(self.left, RETRY_SECONDS), RETRY_SECONDS)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)


def _stop(number: int, frame: FrameType | None) -> None:
    """Only the engine's own code is stopped. An import or a compilation must run to its end."""
    names = []
    while frame is not None and frame.f_globals.get("__name__") != "alsoliked.evaluation.search":
        names.append(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    if names and all(name.startswith("alsoliked.") and name != __name__ for name in names):
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise OutOfTime

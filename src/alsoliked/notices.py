"""What the user is told on the side: notices, and progress bars at a terminal."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

log = logging.getLogger("alsoliked")

# Work shorter than this ends before a bar could be read.
BAR_DELAY_SECONDS = 0.4
_one_bar = threading.Lock()


def notice(message: str) -> None:
    """Tell the user something that affects their results. Goes to the `alsoliked` logger."""
    log.warning("%s", message)


@contextmanager
def progress(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. The outermost long job on the main thread gets the bar."""
    at_terminal = sys.stderr is not None and sys.stderr.isatty()
    in_front = threading.current_thread() is threading.main_thread()
    if not (at_terminal and in_front and _one_bar.acquire(blocking=False)):
        yield lambda amount: None
        return
    with ExitStack() as stack:
        stack.callback(_one_bar.release)
        started, done = time.monotonic(), 0.0
        show: Callable[[float], None] | None = None

        def advance(amount: float) -> None:
            nonlocal done, show
            done += amount
            if show is None and time.monotonic() - started > BAR_DELAY_SECONDS:
                show = _open_bar(stack, label, total)
            if show is not None:
                show(done)

        yield advance


def _open_bar(stack: ExitStack, label: str, total: float | None) -> Callable[[float], None]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = stack.enter_context(bar).add_task(escape(label), total=total)
    return lambda done: bar.update(task, completed=done)

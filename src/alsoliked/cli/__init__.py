"""The command line: a thin layer over the library."""

import gc
import logging
import os
import sys

from alsoliked.errors import AlsolikedError
from alsoliked.files.escapes import printable
from alsoliked.notices import log


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def _say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def main() -> None:
    # Imports and compiling make a great many objects and little garbage: collecting is time lost.
    gc.set_threshold(2_000_000)
    log.addHandler(_ToStandardError())
    log.propagate = False
    try:
        from alsoliked.cli.app import run

        run(sys.argv[1:])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    except (AlsolikedError, OSError) as error:
        _say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        _say("Error: out of memory. Ask for fewer neighbours or shorter lists.")
        sys.exit(1)
    finally:
        gc.freeze()

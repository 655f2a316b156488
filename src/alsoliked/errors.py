"""The errors a caller can put right. Each says what, where and what to do."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class AlsolikedError(Exception):
    """The base of every error that alsoliked raises on purpose."""


class InputError(AlsolikedError, ValueError):
    """Data, a setting or an argument that cannot be used."""


class UnknownIdError(InputError, LookupError):
    """An item, user or category that the data does not hold."""


class ModelFileError(InputError):
    """A saved model that is damaged, newer than this program, or not a model."""


class MissingExtraError(AlsolikedError, ImportError):
    """An optional part that is not installed."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    import difflib

    choices = sorted(known)
    if nearest := difflib.get_close_matches(word.lower(), choices, n=1):
        return f'Did you mean "{nearest[0]}"?'
    more = ", ..." if len(choices) > 30 else ""
    return f"Choose from: {', '.join(choices[:30])}{more}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}. In the alsoliked folder, run: pip install ".[{extra}]"'
        ) from error

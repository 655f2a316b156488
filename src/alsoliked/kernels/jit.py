"""How kernels are compiled: lazily, free of the GIL, and cached on disk."""

import functools
import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.ccallback import CFunc
from numba.core.runtime import rtsys

from alsoliked.notices import notice

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls."""
    compile_ = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    compiled = compile_(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so need not count references to those it is given."""
    return kernel(function, _nrt=False)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate, so counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def callback(function: Callable[..., None], signature: Any, cached: bool) -> CFunc:
    """Compile a function that a kernel calls by address, so that the kernel's cache still holds."""
    options = {"error_model": "numpy", "nopython": True}
    compiled = CFunc(function, (signature.args, signature.return_type), {}, options)
    if cached:
        compiled._cache = _Cache(function)
    compiled.compile()
    return compiled


@functools.cache
def _digest(path: Path) -> str:
    """Of a file and the kernel files it imports. Numba alone would miss a change in those."""
    source = path.read_text(encoding="utf-8")
    imported = re.findall(r"^from alsoliked\.kernels\.(\w+) import", source, re.MULTILINE)
    digests = [_digest(Path(__file__).with_name(f"{name}.py")) for name in imported]
    return hashlib.sha256("".join([source, *digests]).encode()).hexdigest()


class _TemporaryLocator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """For a read-only install whose user has no home to write to either."""

    def get_cache_path(self) -> str:
        owner = os.getuid() if hasattr(os, "getuid") else 0
        folder = Path(tempfile.gettempdir(), f"alsoliked-kernels-{owner}")
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid != owner:
            # The cache holds code, so someone else's is never read.
            folder = _private_folder()
        return str(folder / self.get_suitable_cache_subpath(self._py_file))


@functools.cache
def _private_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="alsoliked-kernels-"))


class _Locating(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _TemporaryLocator)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Locating

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it needs to compile, which takes a quarter of a second.
        # Compiled code needs only the runtime.
        rtsys.initialize(context)
        loaded = None
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(signature, context)
        if loaded is None:
            _announce()
            context.refresh()
        return loaded


@functools.cache
def _announce() -> None:
    notice("Compiling kernels for this machine. Each takes a few seconds, on its first use only.")

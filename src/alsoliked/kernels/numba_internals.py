"""All that we use of Numba's private names. If a release changes them, kernels still run, uncached.

Numba's own `cache=True` will not do. It misses a change in an imported file, ignores a folder that
it cannot write to, raises if there is no other, and imports the whole compiler to load a kernel.
"""

import functools
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba

from alsoliked.kernels import cache
from alsoliked.notices import notice


def known_options(**options: bool) -> dict[str, bool]:
    """Those that this Numba has, of options that only save time."""
    with suppress(AttributeError):
        known = numba.core.cpu.CPUTargetOptions
        return {name: value for name, value in options.items() if hasattr(known, name)}
    return {}


def step_compiler(typing: Any, target: Any, library: Any, *rest: Any) -> Any:
    """Numba's compiler, but that it leaves optimising and machine code to the kernel that calls.

    Numba would do both for each step, and again in each of its callers.
    """
    library = target.codegen().create_library("step")

    def only_for_linking() -> None:
        library._finalized = True
        library._get_module_for_linking()
        for function in library.get_defined_functions():
            function.linkage = "available_externally"

    def as_it_is(module: Any) -> None:
        module.data_layout = str(target.target_data)

    if hasattr(library, "_get_module_for_linking"):
        library._optimize_functions, library._optimize_final_module = as_it_is, only_for_linking
    return numba.core.compiler.Compiler(typing, target, library, *rest)


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    with _or_uncached():
        # Whatever else Numba may come to ask of a cache is left to the one that does nothing.
        compiled._cache = _cache_class(compiled._cache.__class__)(function)


def cached_cfunc(function: Callable[..., None], signature: Any, options: dict[str, Any]) -> Any:
    """`numba.cfunc`, which itself compiles before a cache can be attached. None if that fails."""
    with _or_uncached():
        from numba.core.ccallback import CFunc

        compiled = CFunc(function, (signature.args, signature.return_type), {}, options)
        attach_cache(compiled, function)
        compiled.compile()
        return compiled
    return None


class _Cache:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # A file that is missing, damaged or not understood is compiled again.
        with suppress(Exception):
            if content := cache.read(self._file_name(signature, context.codegen())):
                numba.core.runtime.rtsys.initialize(context)
                return numba.core.compiler.CompileResult._rebuild(context, *pickle.loads(content))
        _once(
            "Compiling kernels for this machine. Each takes a few seconds, on its first use only."
        )
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with _or_uncached():
            # Such code holds addresses in this process.
            if not result.library.has_dynamic_globals:
                content = numba.core.serialize.dumps(result._reduce())
                cache.write(self._file_name(signature, result.codegen), content)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        inputs = (
            cache.source_digest(Path(function.__code__.co_filename)),
            function.__module__,
            function.__qualname__,
            function.__code__.co_firstlineno,
            closure and numba.core.serialize.dumps(closure),
            str(signature),
            codegen.magic_tuple(),
            numba.__version__,
            sys.implementation.cache_tag + getattr(sys, "abiflags", ""),
        )
        return f"{function.__name__}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]}.nbc"


@functools.cache
def _cache_class(null_cache: type) -> type:
    return type("Cache", (_Cache, null_cache), {})


@contextmanager
def _or_uncached() -> Iterator[None]:
    try:
        yield
    except Exception:
        _once(
            f"Kernels cannot be cached under Numba {numba.__version__}, so each process compiles "
            "them again. Upgrade alsoliked, or install an older Numba."
        )


@functools.cache
def _once(message: str) -> None:
    notice(message)

"""How kernels are compiled: lazily, free of the GIL, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from alsoliked.kernels.numba_internals import (
    attach_cache,
    cached_cfunc,
    known_options,
    step_compiler,
)

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls."""
    options = known_options(no_cfunc_wrapper=True, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    attach_cache(compiled, function)
    return cast(Function, compiled)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so need not count references to those it is given."""
    return kernel(function, _nrt=False, no_rewrites=True)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate, so counts no references."""
    options = known_options(
        no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, no_rewrites=True
    )
    compiled = numba.njit(error_model="numpy", pipeline_class=step_compiler, **options)(function)
    return cast(Function, compiled)


def callback(function: Callable[..., None], signature: Any, cached: bool) -> Any:
    """Compile a function that a kernel calls by address, so that the kernel's cache still holds."""
    options = {"error_model": "numpy", "nopython": True}
    found = cached_cfunc(function, signature, options) if cached else None
    return found or numba.cfunc(signature, **options)(function)

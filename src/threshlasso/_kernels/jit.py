"""The one decorator that compiles kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

# The other fastmath flags assume that there is no NaN, and passes are how we find one.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first call, and cache on disk where some folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Numba found nowhere to keep its cache
        return cast(Function, numba.njit(**_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels in the same file call; the cache watches one file."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def read_only(array: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """A contiguous read-only view, so that a kernel compiles once whatever the caller's flags."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view

"""The decorators that compile every numba kernel, and their on-disk cache.

Kernels avoid array methods such as `sum`: loading one from the cache would import numba's NumPy library, and SciPy.
"""

import functools
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

# The subpackages that define kernels, or constants that kernels inline.
KERNEL_PACKAGES = ("alignment", "attributes", "detection", "geometry", "imaging", "rendering", "tracking", "utils")

# These flags allow vectorized sums. The ones that assume NaN never occurs are omitted.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


class _CompilationListener(event.Listener):
    """Logs the first compilation. numba emits the event only on a cache miss."""

    has_started = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.has_started and compilation.data["dispatcher"].py_func.__module__.startswith("mvface."):
            self.has_started = True
            logging.getLogger("mvface").info("compiling the kernels; this delays only the first run")

    def on_end(self, compilation: event.Event) -> None:
        pass


class _KernelCache(FunctionCache):
    """What `cache=True` uses, with a stricter key and a faster load. An unusable file is a cache miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba keys the cache on the kernel's file only, so a change to a callee in another file would go unnoticed.
        self._cache_file._source_stamp = self._cache_file._source_stamp, _hash_kernel_sources()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Machine code needs only numba's runtime. The base class imports all of the compiler: a third of start-up."""
        rtsys.initialize(target_context)
        try:
            return self._load_overload(signature, target_context)
        except Exception:  # unpickling a truncated file raises many types
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        """The kernel works without its cache, which may be on a full disk, or both corrupt and read-only."""
        with suppress(Exception):
            super().save_overload(signature, data)


compilation_listener = _CompilationListener()
event.register("numba:compile", compilation_listener)


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call, and cache the machine code on disk."""
    return _create_dispatcher(function, nogil=False)


def jit_nogil[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_kernel`, but release the GIL. For a short kernel, reacquiring it costs more than the work."""
    return _create_dispatcher(function, nogil=True)


def jit_with_signature[Function: Callable[..., Any]](
    *argument_types: Any,
) -> Callable[[Function], Callable[[], Function]]:
    """Like `jit_nogil`, but compile once for `argument_types` instead of once for each array layout.

    The decorated name becomes a function without arguments that returns the kernel, which defers compilation.
    """

    def compile_kernel(function: Function) -> Function:
        dispatcher: Any = jit_nogil(function)
        dispatcher.compile(argument_types)
        dispatcher.disable_compile()
        return dispatcher

    return lambda function: functools.cache(functools.partial(compile_kernel, function))


def jit_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from kernels. It compiles faster than a kernel, and is plain Python outside one.

    The numba runtime is disabled, so it cannot allocate arrays, and no atomic reference counting stalls its loops.
    """
    return cast(Function, register_jitable(**_OPTIONS, _nrt=False)(function))


def jit_allocating_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_helper`, but `function` may allocate. Its loops should avoid views, which are reference counted."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def _create_dispatcher[Function: Callable[..., Any]](function: Function, nogil: bool) -> Function:
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package directory nor the user's cache directory is writable
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


@functools.cache
def _hash_kernel_sources() -> bytes:
    root = Path(__file__).parents[1]
    paths = sorted(path for package in KERNEL_PACKAGES for path in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()

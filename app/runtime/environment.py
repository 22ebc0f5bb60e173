"""Process-wide settings that reduce the startup time and CPU use of a headless tracking process."""

import gc
import importlib
import os
import sys

_GC_ALLOCATION_THRESHOLD = 50_000


def configure_runtime() -> None:
    """Configure thread pools and garbage collection, and import numba. Call it before NumPy or OpenCV is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and idle threads busy-wait
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # the decoder and the encoder use the cores more efficiently
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)  # importing and compiling allocate many objects but little garbage
    _import_numba_without_scipy()


def _import_numba_without_scipy() -> None:
    """Skip numba's import-time check of SciPy's version, since no kernel uses SciPy. It is importable afterward."""
    if "scipy" in sys.modules:
        return
    sys.modules["scipy"] = None  # type: ignore[assignment]  # makes `import scipy` raise ImportError
    try:
        importlib.import_module("numba")
    finally:
        del sys.modules["scipy"]

"""Writes a model that consists of flat arrays."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mvface.training.core.files import write_atomically


def write_array_file(path: Path, keys: Iterable[str], arrays: Iterable[np.ndarray]) -> None:
    """Write `arrays` to the `.npz` file `path` under `keys`, as C-contiguous float32, which the kernels expect."""
    arrays_by_key: dict[str, Any] = {
        key: np.ascontiguousarray(array, np.float32) for key, array in zip(keys, arrays, strict=True)
    }
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, **arrays_by_key)

"""Content hashes for checkpoint keys."""

import hashlib
from collections.abc import Iterable

import numpy as np


def hash_arrays(arrays: Iterable[np.ndarray]) -> str:
    """Return a SHA-256 digest of the shapes and values of `arrays`."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()

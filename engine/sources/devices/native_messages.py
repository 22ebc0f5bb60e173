"""Silences the dozens of lines that ALSA and JACK print while they probe for a device."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK = threading.Lock()  # overlapping blocks would restore the null device


@contextmanager
def discard_native_messages() -> Iterator[None]:
    """Discard the whole process's standard error within the block, which must be brief."""
    if sys.stderr is None:  # descriptor 2 may then be any file
        yield
        return
    with _LOCK, open(os.devnull, "wb") as null_device, open(os.dup(2), "wb") as original:  # noqa: PTH123
        os.dup2(null_device.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)

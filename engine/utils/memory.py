"""Recognizes a lack of memory, which native libraries report as corrupt data, a failed import or a failed thread."""

import mmap

_PROBE_BYTES = 256 * 2**20  # more than any library or thread needs at once


def is_memory_low(required_bytes: int = _PROBE_BYTES) -> bool:
    """Return whether `required_bytes` cannot be allocated. The probe is never written, so it costs no memory."""
    try:
        mmap.mmap(-1, required_bytes).close()
    except OSError, MemoryError:
        return True
    return False

"""Atomic file writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success, so that a killed process leaves `path` intact."""
    temporary_path = path.with_name(f"partial-{path.name}")
    yield temporary_path
    temporary_path.replace(path)

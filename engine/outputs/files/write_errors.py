"""Converts failed writes to errors for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from mvface.errors import OutputError
from mvface.outputs.files.names import STANDARD_OUTPUT


class ClosedPipeError(OutputError):
    """The reader of an output pipe closed it, as `head` does."""


def make_write_error(path: Path, error: OSError | av.FFmpegError) -> OutputError:
    """Return the `OutputError` that names `path` and the cause of `error`."""
    target = "to standard output" if path == STANDARD_OUTPUT else path
    error_type = ClosedPipeError if isinstance(error, BrokenPipeError) else OutputError
    return error_type(f"cannot write {target}: {error.strerror or error}")


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an OS or FFmpeg error in the block to an `OutputError` that names `path`."""
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise make_write_error(path, error) from error

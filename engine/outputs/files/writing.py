"""Writes output files line by line or atomically, and chooses unused names for them."""

import errno
import itertools
import os
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from io import FileIO
from pathlib import Path

from mvface.outputs.files.names import (
    PARTIAL_MARKER,
    STANDARD_OUTPUT,
    follow_symlink,
    list_marked_paths,
    shorten_stem,
)
from mvface.outputs.files.staged_directory import STAGING_NAME
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.write_errors import make_write_error, translate_write_errors

_COUNTER_BYTE_COUNT = len(" (99999)")


class LineWriter:
    """The unbuffered file `path`, staged in `transaction`. It has only complete lines, even after an `OutputError`."""

    def __init__(self, path: Path, transaction: OutputTransaction) -> None:
        self._path = path
        write_path = transaction.stage_file(path)
        self._is_stream = write_path == path
        self._written_byte_count = 0
        with translate_write_errors(path):
            self._file = open_output_file(write_path)

    def write(self, lines: str | bytes) -> None:
        """Append `lines`. On failure, the file is truncated to its previous length."""
        encoded = lines.encode(errors="replace") if isinstance(lines, str) else lines
        remaining = encoded
        try:  # cheaper than entering `translate_write_errors` for every row
            while remaining:
                remaining = remaining[self._file.write(remaining) :]
        except OSError as error:
            if not self._is_stream:
                with suppress(OSError):  # a partial row would parse as incorrect values
                    self._file.truncate(self._written_byte_count)
            elif sys.platform == "win32" and error.errno == errno.EINVAL:  # how Windows reports a closed pipe
                raise make_write_error(self._path, OSError(errno.EPIPE, os.strerror(errno.EPIPE))) from error
            raise make_write_error(self._path, error) from error
        self._written_byte_count += len(encoded)

    def close(self) -> None:
        """Close the file. Standard output stays open."""
        with translate_write_errors(self._path):
            self._file.close()


def open_output_file(path: Path) -> FileIO:
    """Open a path from `OutputTransaction.stage_file`, unbuffered. Closing it leaves standard output open."""
    if path == STANDARD_OUTPUT:
        return open(sys.stdout.fileno(), "wb", buffering=0, closefd=False)
    return path.open("ab", buffering=0)  # appending preserves a file that the shell opened with `>>`


def stage_content(path: Path, content: str | bytes, transaction: OutputTransaction) -> None:
    """Write `content` as the file that `transaction` commits to `path`, or raise `OutputError`."""
    with closing(LineWriter(path, transaction)) as writer:
        writer.write(content)


def write_file(path: Path, content: str | bytes, overwrite: bool = True) -> None:
    """Atomically write `content` as the file `path`, or raise `OutputError`."""
    with OutputTransaction([path], overwrite) as transaction:
        stage_content(path, content, transaction)
        transaction.commit()


def choose_unused_paths(directory: Path, stem: str, suffixes: Sequence[str]) -> list[Path]:
    """Return one path per suffix in `directory`, which is created if necessary, or raise `OutputError`.

    They share `stem`, with " (2)", " (3)" and so on appended if a complete or a partial file uses it.
    """
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
    stem = shorten_stem(stem, _COUNTER_BYTE_COUNT + max(map(len, suffixes)))
    numbered_stems = (f"{stem} ({counter})" for counter in itertools.count(2))
    for candidate_stem in itertools.chain([stem], numbered_stems):
        paths = [directory / f"{candidate_stem}{suffix}" for suffix in suffixes]
        if not any(list_partial_paths(path) or os.path.lexists(path) for path in paths):
            break
    return paths


def list_partial_paths(target: Path) -> list[Path]:
    """Return the partial files or directories that unfinished runs left for `target`, in order."""
    return list_marked_paths(target / STAGING_NAME if target.is_dir() else follow_symlink(target), PARTIAL_MARKER)

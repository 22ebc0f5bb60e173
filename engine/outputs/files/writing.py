"""Output files: validation, the choice of unused names, and line-atomic writing."""

import errno
import itertools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from io import FileIO
from pathlib import Path

from mvface.errors import OutputError
from mvface.outputs.files.names import (
    PARTIAL_MARKER,
    STANDARD_OUTPUT,
    follow_symlink,
    is_stream,
    list_marked_paths,
    shorten_stem,
)
from mvface.outputs.files.staged_directory import list_matching_files
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.write_errors import make_write_error, translate_write_errors
from mvface.sources.paths import is_image_file, list_directory

_COUNTER_BYTE_COUNT = len(" (99999)")


class LineWriter:
    """An unbuffered text file that contains only complete lines, even after a failed write.

    Args:
        path: The target, or `STANDARD_OUTPUT`.
        transaction: The transaction in which to stage the file.

    Raises:
        OutputError: The file cannot be opened, written or closed.
    """

    def __init__(self, path: Path, transaction: OutputTransaction) -> None:
        self._path = path
        write_path = transaction.stage_file(path)
        self._is_stream = write_path == path
        self._written_byte_count = 0
        with translate_write_errors(path):
            self._file = open_output_file(write_path)

    def write(self, lines: str) -> None:
        """Append `lines`. On failure, the file is truncated to its previous length."""
        encoded = lines.encode(errors="replace")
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


def stage_text(path: Path, text: str, transaction: OutputTransaction) -> None:
    """Write `text` as the file that `transaction` commits to `path`, or raise `OutputError`."""
    with closing(LineWriter(path, transaction)) as writer:
        writer.write(text)


def write_text(path: Path, text: str) -> None:
    """Atomically replace the contents of `path` with `text`, or raise `OutputError`."""
    with OutputTransaction([path], overwrite=True) as transaction:
        stage_text(path, text, transaction)
        transaction.commit()


def check_outputs(outputs: Sequence[Path], source: Path | list[Path] | None, overwrite: bool) -> None:
    """Validate output paths before any work starts.

    Args:
        outputs: The files to be written.
        source: An input file, image sequence directory or list of images that must never be overwritten, if any.
        overwrite: Whether other existing files may be replaced.

    Raises:
        OutputError: A path is duplicated, is not writable, or would overwrite a protected file.
    """
    for first, second in itertools.combinations(outputs, 2):
        if _is_same_file(first, second):
            raise OutputError(f"cannot write two outputs to {first}")
    source_entries = []
    if isinstance(source, list):
        source_entries, source = source, None
    elif source is not None and source.is_dir():
        source_entries = list_directory(source)
    for path in outputs:
        if path == STANDARD_OUTPUT:
            continue
        with translate_write_errors(path):
            if source is not None and _is_same_file(path, source):
                raise OutputError(f"cannot write {path}: it is the source")
            if path.exists() and any(is_image_file(entry) and _is_same_file(path, entry) for entry in source_entries):
                raise OutputError(f"cannot write {path}: it is a frame of the source")
            if path.is_dir():
                raise OutputError(f"cannot write {path}: it is a directory")
            if not is_stream(path):
                if path.is_file() and not overwrite:
                    raise OutputError(f"{path} already exists; choose another path, or pass --overwrite")
                _check_directory_access(path, follow_symlink(path).parent)
            if path.exists() and not os.access(path, os.W_OK):
                raise OutputError(f"cannot write {path}: permission denied")


def check_output_directory(
    directory: Path, name_pattern: re.Pattern[str], source_directories: Iterable[Path], overwrite: bool
) -> None:
    """Validate a target of `OutputTransaction.stage_directory` before any work starts.

    Args:
        directory: The target. It need not exist, but its parent must.
        name_pattern: Matches the names of the files to be written.
        source_directories: The directories that hold the source's images.
        overwrite: Whether the files of an earlier run may be replaced.

    Raises:
        OutputError: `directory` is not writable, holds the source's images, or holds the files of an earlier run.
    """
    with translate_write_errors(directory):
        if directory == STANDARD_OUTPUT or (os.path.lexists(directory) and not directory.is_dir()):
            raise OutputError(f"cannot write {directory}: it is not a directory")
        if any(_is_same_file(directory, source_directory) for source_directory in source_directories):
            raise OutputError(f"cannot write {directory}: it holds the source's images")
        if not overwrite and (old_paths := list_matching_files(directory, name_pattern)):
            raise OutputError(f"{min(old_paths)} already exists; choose another directory, or pass --overwrite")
        _check_directory_access(directory, directory if directory.is_dir() else directory.parent)


def choose_unused_paths(directory: Path, stem: str, suffixes: Sequence[str]) -> list[Path]:
    """Return paths that share a stem which no file uses, whether complete or partial.

    Args:
        directory: The parent directory. It is created if necessary.
        stem: The preferred stem. If it is in use, " (2)", " (3)" and so on are appended.
        suffixes: One suffix per path.

    Raises:
        OutputError: `directory` cannot be created.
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
    """Return the partial files that unfinished runs left for `target`, in the order of their numbers."""
    return list_marked_paths(follow_symlink(target), PARTIAL_MARKER)


def _check_directory_access(path: Path, directory: Path) -> None:
    if not directory.is_dir():
        raise OutputError(f"cannot write {path}: directory {directory} does not exist")
    if not os.access(directory, os.W_OK):
        raise OutputError(f"cannot write {path}: permission denied for directory {directory}")


def _is_same_file(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()

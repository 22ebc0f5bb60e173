"""Rejects an unusable output path before any work starts."""

import itertools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from mvface.errors import OutputError
from mvface.outputs.files.names import STANDARD_OUTPUT, follow_symlink, is_stream
from mvface.outputs.files.staged_directory import list_matching_files
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.sources.paths import is_image_file, list_directory


def check_outputs(outputs: Sequence[Path], source: Path | list[Path] | None, overwrite: bool) -> None:
    """Raise `OutputError` if one of `outputs` is duplicated, is not writable, or exists without `overwrite`.

    `source` is an input file, an image sequence directory or a list of images, which may never be overwritten.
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
            if sys.stdout is None:
                raise OutputError("cannot write to standard output: it is closed")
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
    """Like `check_outputs`, for a `directory` of files that match `name_pattern`. Only its parent must exist."""
    with translate_write_errors(directory):
        if directory == STANDARD_OUTPUT or (os.path.lexists(directory) and not directory.is_dir()):
            raise OutputError(f"cannot write {directory}: it is not a directory")
        if any(_is_same_file(directory, source_directory) for source_directory in source_directories):
            raise OutputError(f"cannot write {directory}: it holds the source's images")
        if not overwrite and (old_paths := list_matching_files(directory, name_pattern)):
            raise OutputError(f"{min(old_paths)} already exists; choose another directory, or pass --overwrite")
        _check_directory_access(directory, directory if directory.is_dir() else directory.parent)


def _check_directory_access(path: Path, directory: Path) -> None:
    if not directory.is_dir():
        raise OutputError(f"cannot write {path}: directory {directory} does not exist")
    if not os.access(directory, os.W_OK):
        raise OutputError(f"cannot write {path}: permission denied for directory {directory}")


def _is_same_file(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()

"""Classifies output paths, and derives file names that stay within the file system's length limit."""

import itertools
import os
import re
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path

STANDARD_OUTPUT = Path("-")
PARTIAL_MARKER = "partial"  # NAME.partial.EXT is being written, or was left by a run that did not finish
PREVIOUS_MARKER = "previous"  # NAME.previous.EXT was at NAME.EXT before the run
CROP_NAME_PATTERN = re.compile(r"frame_[0-9]{6,}_face_[0-9]+(_.*)?\.jpg", re.DOTALL)
IMAGE_FORMAT_BY_SUFFIX = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}

_MAX_NAME_BYTE_COUNT = 255
_MAX_SUFFIX_BYTE_COUNT = 32  # longer text after the last dot is part of the stem
_MARKER_BYTE_COUNT = len(".partial-99999")
_DESCRIPTOR_DIRECTORY = "/dev/fd"


def is_stream(path: Path) -> bool:
    """Return whether `path` must be written in place: standard output, a pipe, a device or an open descriptor.

    Raises:
        OSError: `path` is invalid, for example because it is too long or is a symlink loop.
    """
    if path == STANDARD_OUTPUT:
        return True
    try:
        mode = path.stat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return False
    return _is_descriptor_path(path) if stat.S_ISREG(mode) else not stat.S_ISDIR(mode)


def follow_symlink(path: Path) -> Path:
    """Return the file that writing to `path` changes."""
    return path.resolve() if path.is_symlink() else path


def generate_marked_paths(path: Path, marker: str) -> Iterator[Path]:
    """Yield NAME.MARKER.EXT, NAME.MARKER-2.EXT and so on, where `path` is NAME.EXT."""
    stem, suffix = _split_name(path)
    yield path.with_name(f"{stem}.{marker}{suffix}")
    for number in itertools.count(2):
        yield path.with_name(f"{stem}.{marker}-{number}{suffix}")


def list_marked_paths(path: Path, marker: str) -> list[Path]:
    """Return the paths from `generate_marked_paths` that exist, in the same order."""
    stem, suffix = _split_name(path)
    pattern = re.compile(rf"{re.escape(stem)}\.{marker}(?:-([0-9]+))?{re.escape(suffix)}")
    try:
        matches = [match for entry in path.parent.iterdir() if (match := pattern.fullmatch(entry.name))]
    except OSError:
        return []
    return [path.with_name(match[0]) for match in sorted(matches, key=lambda match: int(match[1] or 1))]


def shorten_stem(stem: str, reserved_byte_count: int) -> str:
    """Return `stem`, shortened if necessary so that `reserved_byte_count` more bytes fit in a file name.

    It is cut between characters, and then ends with a checksum so that different stems stay different.
    """
    max_byte_count = _MAX_NAME_BYTE_COUNT - reserved_byte_count
    encoded = os.fsencode(stem)
    if len(encoded) <= max_byte_count:
        return stem
    checksum = f"~{zlib.crc32(encoded):08x}"
    while stem and len(os.fsencode(stem + checksum)) > max_byte_count:
        stem = stem[:-1]
    return stem + checksum


def _split_name(path: Path) -> tuple[str, str]:
    """Return the text before and after the marker."""
    suffix = path.suffix if len(os.fsencode(path.suffix)) <= _MAX_SUFFIX_BYTE_COUNT else ""
    return shorten_stem(path.name.removesuffix(suffix), _MARKER_BYTE_COUNT + len(os.fsencode(suffix))), suffix


def _is_descriptor_path(path: Path) -> bool:
    """Return whether `path` leads to /dev/fd/N, as /dev/stdout does. Renaming would detach the file from N."""
    descriptor_directory = os.path.realpath(_DESCRIPTOR_DIRECTORY)
    while os.path.realpath(path.parent) != descriptor_directory:
        if not path.is_symlink():
            return False
        path = path.parent / path.readlink()
    return True

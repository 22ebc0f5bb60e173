"""Recognizes media files by suffix, and expands directories and wildcard patterns. It imports no decoder."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from mvface.errors import SourceError

IMAGE_SUFFIXES = (
    *(".apng", ".avif", ".avifs", ".bmp", ".dib", ".heic", ".heif", ".hif", ".j2c", ".j2k", ".jfif", ".jp2", ".jpe"),
    *(".jpeg", ".jpf", ".jpg", ".jpx", ".mpo", ".pbm", ".pcx", ".pgm", ".png", ".pnm", ".ppm", ".qoi", ".ras"),
    *(".sgi", ".tga", ".tif", ".tiff", ".webp"),
)
VIDEO_SUFFIXES = (
    *(".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".ivf", ".m2t", ".m2ts", ".m4v"),
    *(".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob"),
    *(".webm", ".wmv", ".wtv", ".y4m"),
    # Elementary streams
    *(".264", ".265", ".266", ".avc", ".h263", ".h264", ".h265", ".h266", ".hevc", ".m1v", ".m2v", ".mjpeg", ".mjpg"),
    *(".mpv", ".obu", ".vc1", ".vvc"),
)
_DESKTOP_METADATA_FILES = ("thumbs.db", "desktop.ini")


def is_image_file(path: Path) -> bool:
    """Return whether `path` has the suffix of a supported image format."""
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_video_file(path: Path) -> bool:
    """Return whether `path` has the suffix of a common video container or elementary stream."""
    return path.suffix.lower() in VIDEO_SUFFIXES


def list_directory(directory: Path) -> list[Path]:
    """Return the entries of `directory` in natural order, without hidden and desktop files, or raise `SourceError`."""
    try:
        paths = [path for path in directory.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise SourceError(f"cannot read {directory}: {error.strerror}") from error
    return sort_naturally(path for path in paths if path.name.lower() not in _DESKTOP_METADATA_FILES)


def sort_naturally[Name: (str, Path)](paths: Iterable[Name]) -> list[Name]:
    """Return `paths` in natural order, which ignores case and puts 2 before 10."""
    import natsort  # deferred: video files do not need it

    return natsort.natsorted(paths, lambda path: Path(path).parts, alg=natsort.ns.IGNORECASE)


def expand_pattern(path: Path) -> list[Path]:
    """Return the files that `*`, `?` and `**` in `path` match, in natural order. An existing path is not a pattern."""
    pattern = str(path)
    if not ("*" in pattern or "?" in pattern) or os.path.lexists(path):
        return []
    for variant in dict.fromkeys([pattern.replace("[", "[[]"), pattern]):  # brackets are more often part of a name
        matches = map(Path, glob.glob(variant, recursive=True))  # noqa: PTH207 - the pattern may be absolute
        if files := [match for match in matches if not match.is_dir()]:
            break
    return sort_naturally(files)


def list_photo_candidates(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` with directories and patterns expanded, without repetitions. A video raises `SourceError`."""
    entries: dict[str, Path] = {}
    for path in paths:
        for entry in list_directory(path) if path.is_dir() else expand_pattern(path) or [path]:
            if is_video_file(entry):
                raise SourceError(f"cannot read {entry} together with other files: only images can form one source")
            entries.setdefault(os.path.abspath(entry), entry)  # noqa: PTH100 - a symlink counts as another photo
    return list(entries.values())

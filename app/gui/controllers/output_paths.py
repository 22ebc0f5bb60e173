"""Chooses the paths of recordings, exports and snapshots."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QStandardPaths

from mvface.outputs.files.writing import choose_unused_paths


def choose_video_paths(stem: str | None = None) -> tuple[Path, Path]:
    """Return unused MP4 and CSV paths in the user's videos directory.

    Args:
        stem: The file name without a suffix, or None to use the current date and time.

    Returns:
        The video path and the CSV path.

    Raises:
        OutputError: The directory cannot be created.
    """
    directory = _get_directory(QStandardPaths.StandardLocation.MoviesLocation)
    video_path, csv_path = choose_unused_paths(directory, stem or _format_timestamp_stem(), [".mp4", ".csv"])
    return video_path, csv_path


def choose_snapshot_path() -> Path:
    """Return an unused PNG path in the user's Pictures directory, or raise `OutputError`."""
    directory = _get_directory(QStandardPaths.StandardLocation.PicturesLocation)
    (path,) = choose_unused_paths(directory, _format_timestamp_stem(), [".png"])
    return path


def get_documents_directory() -> Path:
    """Return the user's documents directory."""
    return _get_directory(QStandardPaths.StandardLocation.DocumentsLocation)


def _get_directory(location: QStandardPaths.StandardLocation) -> Path:
    return Path(QStandardPaths.writableLocation(location))


def _format_timestamp_stem() -> str:
    return f"mvface {datetime.now():%Y-%m-%d %H.%M.%S}"

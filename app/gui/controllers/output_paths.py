"""Chooses the paths of recordings, exports and snapshots."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QStandardPaths

from mvface.app.runtime.sink_table import BATCH_SUFFIXES
from mvface.outputs.files.writing import choose_unused_paths

_SINKS = ("video", "csv")


def choose_video_targets(stem: str | None = None) -> dict[str, Path]:
    """Return unused paths in the user's Videos directory by sink name, or raise `OutputError`.

    The default `stem` is the current date and time.
    """
    directory = get_user_directory(QStandardPaths.StandardLocation.MoviesLocation)
    paths = choose_unused_paths(directory, stem or _format_timestamp_stem(), [BATCH_SUFFIXES[name] for name in _SINKS])
    return dict(zip(_SINKS, paths, strict=True))


def choose_snapshot_path() -> Path:
    """Return an unused PNG path in the user's Pictures directory, or raise `OutputError`."""
    directory = get_user_directory(QStandardPaths.StandardLocation.PicturesLocation)
    (path,) = choose_unused_paths(directory, _format_timestamp_stem(), [".png"])
    return path


def get_user_directory(location: QStandardPaths.StandardLocation) -> Path:
    """Return the user's directory for `location`."""
    return Path(QStandardPaths.writableLocation(location))


def _format_timestamp_stem() -> str:
    return f"mvface {datetime.now():%Y-%m-%d %H.%M.%S}"

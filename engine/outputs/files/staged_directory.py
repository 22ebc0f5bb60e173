"""A set of output files that share a directory, which may also hold other files."""

import logging
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mvface.outputs.files.names import PARTIAL_MARKER, generate_marked_paths
from mvface.utils.formatting import format_count

STAGING_NAME = "files"

_logger = logging.getLogger(__name__)


def list_matching_files(directory: Path, name_pattern: re.Pattern[str]) -> list[Path]:
    """Return the entries of `directory`, if it exists, whose whole name matches `name_pattern`."""
    return [path for path in directory.iterdir() if name_pattern.fullmatch(path.name)] if directory.is_dir() else []


class StagedDirectory:
    """Collects files in `partial_path`, a new subdirectory of `target`, which is therefore on the same file system.

    `target` is created if necessary. `name_pattern` matches the files of an earlier run, of which only those that pass
    `is_own_file` are deleted. Failures raise `OSError`.
    """

    def __init__(self, target: Path, name_pattern: re.Pattern[str], is_own_file: Callable[[Path], bool]) -> None:
        self.target = target
        self._name_pattern = name_pattern
        self._is_own_file = is_own_file
        self._is_new = not target.is_dir()
        target.mkdir(exist_ok=True)
        for path in generate_marked_paths(target / STAGING_NAME, PARTIAL_MARKER):
            with suppress(FileExistsError):
                path.mkdir()
                self.partial_path = path
                break

    def list_old_files(self) -> list[Path]:
        """Return the files of an earlier run."""
        return list_matching_files(self.target, self._name_pattern)

    def replace_old_files(self) -> None:
        """Move the staged files into `target`, and then delete the rest of the earlier run, so that runs never mix."""
        stale_paths = set(self.list_old_files())
        for path in list(self.partial_path.iterdir()):
            stale_paths.discard(path.replace(self.target / path.name))
        for path in list(filter(self._is_own_file, stale_paths)):
            path.unlink()
            stale_paths.remove(path)
        if stale_paths:
            _logger.warning(
                "kept %s in %s, such as %s: edited, renamed, or not written by this version of mvface",
                *(format_count(len(stale_paths), "old file"), self.target, min(stale_paths).name),
            )
        self.partial_path.rmdir()

    def remove_if_empty(self) -> bool:
        """Remove the directories that were created, unless they hold files. Returns whether no file is staged."""
        with suppress(OSError):
            self.partial_path.rmdir()
            if self._is_new:
                self.target.rmdir()
        return not self.partial_path.exists()

    def discard(self) -> None:
        """Delete the staged files."""
        shutil.rmtree(self.partial_path, ignore_errors=True)
        self.remove_if_empty()

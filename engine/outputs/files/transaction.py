"""Writes files beside their targets, and moves them into place together when all are complete."""

import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from mvface.errors import MvfaceError, OutputError
from mvface.outputs.files.names import (
    PARTIAL_MARKER,
    PREVIOUS_MARKER,
    follow_symlink,
    generate_marked_paths,
    is_stream,
)
from mvface.outputs.files.staged_directory import StagedDirectory
from mvface.outputs.files.write_errors import make_write_error, translate_write_errors


class _StagedFile(NamedTuple):
    target: Path
    destination: Path  # `target`, or the file that it links to
    partial_path: Path
    descriptor: int  # identifies the file, even if its name is reused


class OutputTransaction:
    """A context manager for the files of one run. Each is NAME.partial.EXT until `commit`, and stays so without it.

    An exception that leaves the block gets the partial files' names: in its message, or in a note if it is unexpected.
    Any failure of its own is an `OutputError`.

    Attributes:
        written_paths: The targets that were committed.
        omitted_targets: The reason for each target that has no result. On `commit`, an old file there that may be
            replaced is renamed to NAME.previous.EXT, so that it cannot be mistaken for the result.
    """

    def __init__(self, targets: Sequence[Path], overwrite: bool = False) -> None:
        self.written_paths: list[Path] = []
        self.omitted_targets: dict[Path, str] = {}
        self._previous_paths: list[Path] = []
        self._targets = targets
        self._overwrite = overwrite
        self._staged_files: list[_StagedFile] = []
        self._staged_directories: list[StagedDirectory] = []
        self._descriptors = ExitStack()

    @property
    def partial_paths(self) -> list[Path]:
        """The files and directories that were staged and are not committed."""
        return [staged.partial_path for staged in self._staged_files + self._staged_directories]

    def stage_file(self, target: Path) -> Path:
        """Return the path to write for `target`: a new, empty partial file, or `target` itself if it is a stream."""
        with translate_write_errors(target):
            if is_stream(target):
                return target
            destination = follow_symlink(target)
            # The new contents of a private file are private from the start.
            mode = stat.S_IMODE(destination.stat().st_mode) | 0o600 if destination.exists() else 0o666
            for partial_path in self._generate_unused_paths(destination, PARTIAL_MARKER):
                with suppress(FileExistsError):
                    descriptor = os.open(partial_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
                    break
        self._descriptors.callback(_close_descriptor, descriptor)
        self._staged_files.append(_StagedFile(target, destination, partial_path, descriptor))
        return partial_path

    def stage_directory(self, target: Path, name_pattern: re.Pattern[str], is_own_file: Callable[[Path], bool]) -> Path:
        """Return a new directory, whose files move into `target` on `commit`. See `StagedDirectory`."""
        with translate_write_errors(target):
            self._staged_directories.append(StagedDirectory(target, name_pattern, is_own_file))
        return self._staged_directories[-1].partial_path

    def check_staged_files(self) -> None:
        """Raise `OutputError` if a partial file is no longer at its path. Writing to such a file does not fail."""
        if missing_files := [file for file in self._staged_files if not _is_at_partial_path(file)]:
            self._staged_files = [file for file in self._staged_files if file not in missing_files]
            target, _, path, _ = missing_files[0]
            missing = path if path.parent.is_dir() else f"directory {path.parent}"
            raise OutputError(f"cannot write {target}: {missing} was removed or renamed during the run")

    def commit(self, *, is_complete: bool = True) -> None:
        """Move the staged files, which must be closed, to their targets. After an error, none has been moved.

        The staged directories follow, file by file. An error there leaves the rest of their files staged. Unless
        `is_complete`, a file whose target exists keeps its partial name.

        Raises:
            OutputError: A partial file is gone, a target cannot be replaced, or one exists without `overwrite`.
        """
        self.check_staged_files()
        files = [file for file in self._staged_files if is_complete or not os.path.lexists(file.destination)]
        may_replace = self._overwrite and is_complete
        replaced_files = [file for file in files if may_replace and file.destination.is_file()]
        for file in replaced_files:
            with _translate_commit_errors(file.target):
                _prepare_replacement(file)
        self._descriptors.close()  # Windows cannot rename an open file
        previous_paths, backup_paths = [], []
        with ExitStack() as rollback:
            for target in self.omitted_targets:
                with _translate_commit_errors(target):
                    if may_replace and target.is_file() and not is_stream(target):
                        previous_paths.append(self._move_aside(follow_symlink(target), rollback))
            for file in files:
                with _translate_commit_errors(file.target):
                    if file in replaced_files and file is files[-1]:  # the last move is never undone
                        file.partial_path.replace(file.destination)
                        break
                    if file in replaced_files:
                        backup_paths.append(self._move_aside(file.destination, rollback))
                    _move_to_new_path(file.partial_path, file.destination)
                    rollback.callback(_undo_move, file.partial_path, file.destination)
            rollback.pop_all()
        for path in backup_paths:
            with suppress(OSError):  # the results are in place regardless
                path.unlink()
        self.written_paths = [file.target for file in files]
        self._previous_paths = previous_paths
        self._staged_files = [file for file in self._staged_files if file not in files]
        for directory in self._staged_directories.copy():
            with _translate_commit_errors(directory.target):
                if may_replace or not directory.list_old_files():
                    directory.replace_old_files()
                    self._staged_directories.remove(directory)
                    self.written_paths.append(directory.target)
                elif is_complete:
                    raise FileExistsError

    def describe_files(self) -> list[str]:
        """Return one clause for each kind of file that was written, left partial, omitted or renamed."""
        templates = (
            ("wrote {}", self.written_paths),
            ("left incomplete results in {}", self.partial_paths),
            *((f"did not write {{}}, because {reason}", [path]) for path, reason in self.omitted_targets.items()),
            ("renamed the old file to {}", self._previous_paths),
        )
        return [template.format(_format_paths(paths)) for template, paths in templates if paths]

    def discard(self) -> None:
        """Delete the staged files, which must be closed."""
        self._descriptors.close()
        for file in self._staged_files:
            with suppress(OSError):
                file.partial_path.unlink()
        for directory in self._staged_directories:
            directory.discard()
        self._staged_files, self._staged_directories = [], []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._descriptors.close()
        if error is None:
            return
        kept_paths = [staged.partial_path for staged in self._staged_directories if not staged.remove_if_empty()]
        for path in (file.partial_path for file in self._staged_files):
            with suppress(OSError):
                if path.stat().st_size:
                    kept_paths.append(path)
                else:
                    path.unlink()
        if kept_paths:
            note = f"what was written is in {_format_paths(kept_paths)}"
            if isinstance(error, MvfaceError):
                error.args = (f"{error}; {note}",)
            else:
                error.add_note(note)

    def _generate_unused_paths(self, destination: Path, marker: str) -> Iterator[Path]:
        reserved_paths = {target.resolve() for target in self._targets}
        for path in generate_marked_paths(destination, marker):
            if not os.path.lexists(path) and path.resolve() not in reserved_paths:
                yield path

    def _move_aside(self, destination: Path, rollback: ExitStack) -> Path:
        previous_path = next(self._generate_unused_paths(destination, PREVIOUS_MARKER))
        destination.rename(previous_path)
        rollback.callback(_undo_move, destination, previous_path)
        return previous_path


def _format_paths(paths: list[Path]) -> str:
    return " and ".join(map(str, paths))


@contextmanager
def _translate_commit_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise OutputError(f"cannot write {target}: another program created it during the run") from error
    except PermissionError as error:
        raise OutputError(f"cannot replace {target}: it is open in another program, or is protected") from error
    except OSError as error:
        raise make_write_error(target, error) from error


def _close_descriptor(descriptor: int) -> None:
    with suppress(OSError):  # the file's writer reports write errors, when it closes its own descriptor
        os.close(descriptor)


def _is_at_partial_path(file: _StagedFile) -> bool:
    try:
        path_status = file.partial_path.stat()
        # On Windows an open file keeps its name, and not every file system has stable file ids.
        return sys.platform == "win32" or os.path.samestat(path_status, os.fstat(file.descriptor))
    except OSError:
        return False


def _prepare_replacement(file: _StagedFile) -> None:
    """Give `file` the owner and permissions of the file that it replaces, and make it survive a power failure."""
    old_status, new_status = file.destination.stat(), file.partial_path.stat()
    if sys.platform != "win32":
        with suppress(OSError):  # a user can set only their own groups, and only root can set the owner
            os.chown(file.partial_path, -1, old_status.st_gid)
            os.chown(file.partial_path, old_status.st_uid, -1)
    with suppress(OSError):  # FAT has no permissions
        shutil.copystat(file.destination, file.partial_path)  # unlike `copymode`, it includes Linux's access lists
        os.utime(file.partial_path, ns=(new_status.st_atime_ns, new_status.st_mtime_ns))
    try:
        os.fsync(file.descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise


def _move_to_new_path(path: Path, new_path: Path) -> None:
    """Rename `path`, or raise `FileExistsError` if `new_path` exists. Only on Windows does `os.rename` do so."""
    if sys.platform != "win32":
        with suppress(OSError):  # `new_path` exists, or the file system has no hard links
            os.link(path, new_path)
            path.unlink()
            return
    if os.path.lexists(new_path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), new_path)
    path.rename(new_path)


def _undo_move(path: Path, new_path: Path) -> None:
    try:
        _move_to_new_path(new_path, path)
    except OSError as error:
        raise OutputError(f"cannot move {new_path} back to {path} after a failed write: {error.strerror}") from error

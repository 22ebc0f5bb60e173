"""Finds the clips in the files and directories given on the command line."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mvface.errors import MvfaceError, SourceError
from mvface.sources.factory import resolve_source
from mvface.sources.paths import is_image_file, is_video_file, list_directory

_APPLE_METADATA_PREFIX = "._"


class DiscoveryResult(NamedTuple):
    """What a search found, without duplicates.

    `skipped_paths` are the files that belong to no clip, empty directories, and hidden videos and directories.
    """

    clips: list[Path]
    skipped_paths: list[Path]


def find_clips(source_names: list[str], output_directory: Path, previous_outputs: set[Path]) -> DiscoveryResult:
    """Search `source_names` recursively for videos and image sequence directories.

    The images in a directory form a clip if they outnumber the other clips in and below it. Otherwise they are
    probably thumbnails, and are skipped. So are `output_directory` and the resolved `previous_outputs`. A name that is
    given explicitly is never skipped, whatever its suffix. A camera or a stream raises `MvfaceError`.
    """
    excluded = previous_outputs | {output_directory.resolve()}
    visited: set[Path] = set()
    skipped_paths: list[Path] = []

    def walk_path(path: Path) -> Iterator[Path]:
        resolved = path.resolve()
        if resolved not in visited:
            visited.add(resolved)
            yield from walk_directory(path) if path.is_dir() else [path]

    def walk_directory(directory: Path) -> list[Path]:
        try:
            entries = list_directory(directory)
        except SourceError:  # its job will fail, and be reported with the other failures
            return [directory]
        skipped_paths.extend(_list_hidden_candidates(directory) if entries else [directory])
        clips: list[Path] = []
        images: list[Path] = []
        for entry in entries:
            if not _can_contain_clip(entry) and is_image_file(entry):
                images.append(entry)
            elif entry.resolve() in excluded:
                continue
            elif _can_contain_clip(entry):
                clips.extend(walk_path(entry))
            else:
                skipped_paths.append(entry)
        if len(images) > len(clips):
            return [directory, *clips]
        skipped_paths.extend(images)
        return clips

    clips: list[Path] = []
    for name in source_names:
        location = resolve_source(name)
        if not isinstance(location, Path):
            raise MvfaceError("with --out-dir, each SOURCE must be a file or a directory, not a camera or a stream")
        clips.extend(walk_path(location))
    resolved_clips = {clip.resolve() for clip in clips}
    return DiscoveryResult(clips, [path for path in skipped_paths if path.resolve() not in resolved_clips])


def _can_contain_clip(path: Path) -> bool:
    return is_video_file(path) or path.is_dir()


def _list_hidden_candidates(directory: Path) -> list[Path]:
    paths = sorted(directory.glob(".*"))
    return [path for path in paths if _can_contain_clip(path) and not path.name.startswith(_APPLE_METADATA_PREFIX)]

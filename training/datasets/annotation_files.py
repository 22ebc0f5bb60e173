"""Readers for the common 68-landmark formats: iBUG `.pts` files beside images, dlib XML, and 300-VW clips."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from mvface.errors import DataError, SourceError
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.sources.paths import is_image_file, is_video_file, list_directory
from mvface.training.datasets.layout import CLIP_ANNOTATION_DIRECTORY, TEST_SET_BY_DIRECTORY
from mvface.training.datasets.readers import LabeledFace, require_path
from mvface.utils.formatting import format_count

_MIN_FACE_SIZE_PX = 8
_MAX_REPORTED_ERRORS = 20


class LabeledClip(NamedTuple):
    """A `video` file, and its `labels`: (68, 2) landmarks by zero-based frame index."""

    video: Path
    labels: dict[int, np.ndarray]


def read_all[Item, Result](read_item: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return the result of `read_item` for each of `items`.

    Raises:
        DataError: Lists the errors of all invalid items, so that a dataset can be repaired in one pass.
    """
    results, messages = [], []
    for item in items:
        try:
            results.append(read_item(item))
        except (DataError, SourceError) as error:
            messages.append(str(error))
    if len(messages) > _MAX_REPORTED_ERRORS:
        messages[_MAX_REPORTED_ERRORS:] = [f"and {len(messages) - _MAX_REPORTED_ERRORS} more"]
    if messages:
        raise DataError("\n  ".join(messages))
    return results


def read_pts(path: Path) -> np.ndarray:
    """Read the one-based iBUG file at `path` as zero-based (68, 2) landmarks. Raises `DataError` if it is invalid."""
    coordinates = _read_text(path).partition("{")[2].partition("}")[0].split()
    return _parse_points(coordinates, str(path)) - 1


def read_training_faces(data_path: Path) -> list[LabeledFace]:
    """Read the faces of `data_path`: a dlib XML file, or a directory excluding its test directories."""
    if data_path.is_file():
        return _read_xml_faces(data_path)
    return _read_pts_faces(_group_files_by_test_set(data_path)[None])


def read_test_sets(data_path: Path) -> dict[str, list[LabeledFace]]:
    """Read the faces of `data_path` by test set name. Without test directories, all faces form one set."""
    if data_path.is_file():
        return {data_path.stem: _read_xml_faces(data_path)}
    paths_by_set = _group_files_by_test_set(data_path)
    test_sets = {name: paths_by_set[name] for name in TEST_SET_BY_DIRECTORY.values() if name in paths_by_set}
    if not test_sets and None in paths_by_set:
        test_sets = {"all": paths_by_set[None]}
    return {name: _read_pts_faces(paths) for name, paths in test_sets.items()}


def describe_unlabeled_images(data_path: Path) -> list[str]:
    """Return one warning if annotated directories under `data_path` contain images without a `.pts` file, or none."""
    if data_path.is_file():
        return []
    paths = list(chain.from_iterable(_group_files_by_test_set(data_path).values()))
    labeled_stems = {path.with_suffix("") for path in paths if _is_pts_file(path)}
    unlabeled_paths = [path for path in paths if is_image_file(path) and path.with_suffix("") not in labeled_stems]
    if not unlabeled_paths:
        return []
    return [f"skipped {format_count(len(unlabeled_paths), 'image')} with no .pts file, such as {unlabeled_paths[0]}"]


def list_clip_directories(data_path: Path) -> list[list[Path]]:
    """Return the entries of each directory under `data_path` that contains a video and an `annot` directory."""
    if data_path.is_file():
        return []
    return list(filter(_is_clip_directory, _walk_directories(data_path)))


def read_clip(entries: list[Path]) -> LabeledClip:
    """Read the labels of the clip whose directory has `entries`. Raises `DataError` if a label file is invalid."""

    def read_frame_label(path: Path) -> tuple[int, np.ndarray]:
        if not path.stem.isdecimal() or int(path.stem) < 1:
            raise DataError(f"{path} must be named after its one-based frame number, such as 000001.pts")
        return int(path.stem) - 1, read_pts(path)

    annotation_directory = next(filter(_is_annotation_directory, entries))
    labels = read_all(read_frame_label, filter(_is_pts_file, list_directory(annotation_directory)))
    return LabeledClip(next(filter(is_video_file, entries)), dict(labels))


def _is_pts_file(path: Path) -> bool:
    return path.suffix.lower() == ".pts"


def _is_annotation_directory(path: Path) -> bool:
    return path.name.lower() == CLIP_ANNOTATION_DIRECTORY


def _is_clip_directory(entries: list[Path]) -> bool:
    return any(map(_is_annotation_directory, entries)) and any(map(is_video_file, entries))


def _walk_directories(directory: Path) -> Iterator[list[Path]]:
    """Yield the sorted entries of `directory` and its descendants, without descending into clips."""
    entries = sorted(list_directory(directory))
    yield entries
    if _is_clip_directory(entries):
        return
    for path in entries:
        if path.is_dir() and not directory.resolve().is_relative_to(path.resolve()):  # skips symlinks to ancestors
            yield from _walk_directories(path)


def _group_files_by_test_set(data_directory: Path) -> dict[str | None, list[Path]]:
    """Group the entries of the directories that contain `.pts` files. The key of the training set is None."""
    paths_by_set: dict[str | None, list[Path]] = defaultdict(list)
    for entries in _walk_directories(require_path(data_directory)):
        if any(map(_is_pts_file, entries)):
            directory_names = entries[0].parent.relative_to(data_directory).parts
            set_names = [TEST_SET_BY_DIRECTORY.get(name.lower()) for name in directory_names]
            paths_by_set[next(filter(None, set_names), None)] += entries
    return paths_by_set


def _read_pts_faces(paths: list[Path]) -> list[LabeledFace]:
    image_paths_by_stem = defaultdict(list)
    for path in filter(is_image_file, paths):
        image_paths_by_stem[path.with_suffix("")].append(path)

    def read_face(label_path: Path) -> LabeledFace:
        image_paths = image_paths_by_stem[label_path.with_suffix("")]
        if len(image_paths) != 1:
            raise DataError(f"{label_path} needs 1 image of the same name in its directory, found {len(image_paths)}")
        return LabeledFace.from_points(image_paths[0], read_pts(label_path))

    return read_all(read_face, filter(_is_pts_file, paths))


def _read_xml_faces(path: Path) -> list[LabeledFace]:
    try:
        root = ElementTree.fromstring(_read_text(path).strip())
    except ElementTree.ParseError as error:
        raise DataError(f"{path} is neither a directory nor a dlib XML file: {error}") from None

    def parse_face(annotation: tuple[str, ElementTree.Element]) -> LabeledFace:
        file_name, box = annotation
        location = f"{path}: a box in {file_name}"
        parts = {part.get("name", "").lstrip("0") or "0": part for part in box.iter("part")}
        if len(box.findall("part")) != LANDMARK_COUNT or parts.keys() != set(map(str, range(LANDMARK_COUNT))):
            raise DataError(f"{location} must have each of the parts 0 to {LANDMARK_COUNT - 1} exactly once")
        coordinates = [parts[str(index)].get(axis, "") for index in range(LANDMARK_COUNT) for axis in "xy"]
        image_path = path.parent / PureWindowsPath(file_name).as_posix()
        return LabeledFace.from_points(image_path, _parse_points(coordinates, location))

    annotations = []
    for image in root.iter("image"):
        annotations += [(image.get("file", ""), box) for box in image.iter("box") if box.get("ignore") != "1"]
    return read_all(parse_face, annotations)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text") from None


def _parse_points(coordinates: list[str], location: str) -> np.ndarray:
    try:
        points = np.asarray_chkfinite(np.array(coordinates, np.float32).reshape(LANDMARK_COUNT, 2))
    except ValueError:
        raise DataError(f"{location} must contain {LANDMARK_COUNT} pairs of finite coordinates") from None
    if np.ptp(points, axis=0).min() < _MIN_FACE_SIZE_PX:
        raise DataError(f"{location} has landmarks that span under {_MIN_FACE_SIZE_PX} px; they must be in pixels")
    return points

"""The label file that `mvface label` writes and `mvface train` reads. docs/training.md describes its arrays."""

import itertools
import zipfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from mvface.errors import DataError
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.training.core.files import write_atomically
from mvface.training.datasets import readers
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.readers import LabeledFace

_KEYS = ("path", "frame_index", "dataset", "is_pseudo_labeled", "points", "labeled", "visible")
_STILL_IMAGE_FRAME_INDEX = -1


def write_label_file(path: Path, data_directory: Path, faces: list[LabeledFace]) -> None:
    """Write the labels of `faces` to `path`, with each image's path relative to `data_directory`."""
    frame_indices = [_STILL_IMAGE_FRAME_INDEX if face.frame_index is None else face.frame_index for face in faces]
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file,
            path=np.array([face.path.relative_to(data_directory, walk_up=True).as_posix() for face in faces], str),
            frame_index=np.array(frame_indices, int),
            dataset=np.array([face.dataset_name.value for face in faces], str),
            is_pseudo_labeled=np.array([face.is_pseudo_labeled for face in faces], bool),
            points=np.array([face.points for face in faces], np.float32),
            labeled=np.array([face.labeled for face in faces], bool),
            visible=np.array([face.visible for face in faces], np.float16),
        )


def read_label_file(path: Path, data_directory: Path) -> list[LabeledFace]:
    """Return the faces in the label file `path`, without their images. Raises `DataError` if it is invalid."""
    try:
        with np.load(readers.require_path(path)) as archive:
            columns = [archive[key] for key in _KEYS]
        return [
            LabeledFace(
                data_directory / str(image_path),
                np.asarray_chkfinite(points, np.float32).reshape(LANDMARK_COUNT, 2),
                labeled.astype(bool).reshape(LANDMARK_COUNT),
                visible.astype(np.float32).reshape(LANDMARK_COUNT),
                dataset_name=DatasetName(dataset),
                is_pseudo_labeled=bool(is_pseudo_labeled),
                frame_index=None if frame_index == _STILL_IMAGE_FRAME_INDEX else int(frame_index),
            )
            for image_path, frame_index, dataset, is_pseudo_labeled, points, labeled, visible in zip(
                *columns, strict=True
            )
        ]
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} is not a label file from mvface label: {error}") from error


def attach_images(faces: list[LabeledFace]) -> list[LabeledFace]:
    """Return `faces`, grouped by file, with `cached_image` set. Each image or video is decoded once.

    Raises:
        DataError: A file or a frame no longer exists.
    """
    faces_by_path = defaultdict(list)
    for face in faces:
        faces_by_path[face.path].append(face)
    with ThreadPoolExecutor() as executor:
        return list(itertools.chain.from_iterable(executor.map(_attach_frames, faces_by_path.values())))


def _attach_frames(faces: list[LabeledFace]) -> list[LabeledFace]:
    """Return `faces`, which are all in one file, with `cached_image` set."""
    path, frame_indices = faces[0].path, {face.frame_index for face in faces}
    frames: dict[int | None, np.ndarray] = {}
    if path.exists() and None in frame_indices:
        frames = {None: readers.read_gray(path)}
    elif path.exists():
        frames = {index: gray for index, gray in readers.read_gray_frames(path) if index in frame_indices}
    if frames.keys() != frame_indices:
        raise DataError(f"the label file lists {path}, which is missing or shorter; run mvface label again")
    return [replace(face, cached_image=frames[face.frame_index]) for face in faces]

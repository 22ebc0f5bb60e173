"""The user's images and videos without annotations. The shipped models provide their face boxes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mvface.sources.paths import is_image_file, is_video_file
from mvface.tracking.single_image import fit
from mvface.training.datasets import readers
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox
from mvface.training.datasets.layout import DatasetName

_FRAME_STRIDE = 10  # adjacent frames are nearly identical


def read_unlabeled_media(directory: Path) -> list[BoxAnnotatedImage]:
    """Return the images and the subsampled video frames under `directory` in which a face is found.

    Hidden files and directories are skipped, such as the `._NAME.jpg` metadata files of macOS.
    """
    images = []
    for path in sorted(directory.rglob("*")):
        if any(name.startswith(".") for name in path.relative_to(directory).parts):
            continue
        for frame_index, gray in _read_frames(path):
            if boxes := [SquareBox.from_points(face.landmarks) for face in fit(gray)]:
                images.append(BoxAnnotatedImage(path, gray, boxes, DatasetName.UNLABELED, frame_index=frame_index))
    return images


def _read_frames(path: Path) -> Iterator[tuple[int | None, np.ndarray]]:
    if is_image_file(path):
        yield None, readers.read_gray(path)
    elif is_video_file(path):
        yield from ((index, gray) for index, gray in readers.read_gray_frames(path) if index % _FRAME_STRIDE == 0)

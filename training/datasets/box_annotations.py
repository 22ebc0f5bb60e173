"""Training images without landmarks, annotated with an approximate box for each face."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvface.geometry.landmarks import Box, compute_bounding_box, get_center_and_size
from mvface.training.core.digest import hash_arrays
from mvface.training.datasets import layout, readers
from mvface.training.datasets.layout import DatasetName
from mvface.training.geometry.upright_box import compute_box_similarity

_OPEN_EYE_FRAME_STRIDE = 8  # frames between blinks are nearly identical
_MAX_TILT_DEG = 60
_LAST_COMPLETE_PERSON_COLUMBIA = 10  # the later subjects' lower faces are blanked out


class SquareBox(NamedTuple):
    """The square that bounds a face's landmarks.

    Attributes:
        x: The center's x, in pixels.
        y: The center's y, in pixels.
        size_px: The side length.
        is_exact: True if computed from landmarks, false if converted from another box convention.
        roll_rad: The clockwise rotation of the face, and of the square about its center.
    """

    x: float
    y: float
    size_px: float
    is_exact: bool = False
    roll_rad: float = 0.0

    @classmethod
    def from_points(cls, points: np.ndarray) -> SquareBox:
        """Return the exact box of the landmarks `points`."""
        return cls(*get_center_and_size(compute_bounding_box(points)), is_exact=True)

    @classmethod
    def from_rolled_points(cls, points: np.ndarray, mean_shape: np.ndarray) -> SquareBox:
        """Return the exact box of the landmarks `points`, rotated by their roll relative to `mean_shape`."""
        cos, sin, x, y = compute_box_similarity(mean_shape, points).tolist()
        return cls(x, y, math.hypot(cos, sin), is_exact=True, roll_rad=math.atan2(sin, cos))

    @property
    def similarity(self) -> np.ndarray:
        """The similarity transform from the centered unit square to the box."""
        cos, sin = self.size_px * math.cos(self.roll_rad), self.size_px * math.sin(self.roll_rad)
        return np.array([cos, sin, self.x, self.y], np.float32)

    @property
    def corners(self) -> Box:
        """The unrotated box as x0, y0, x1, y1."""
        radius = self.size_px / 2
        return self.x - radius, self.y - radius, self.x + radius, self.y + radius


class BoxAnnotatedImage(NamedTuple):
    """An image with approximate face boxes.

    Attributes:
        path: The image or video file.
        gray: The grayscale image.
        boxes: The annotated faces.
        dataset_name: The dataset of the image.
        has_closed_eyes: Whether this is a mid-blink frame.
        frame_index: The zero-based frame, if `path` is a video.
        tracked_points: (68, 2) landmarks from the dataset's own tracker, if any.
        is_yawning: Whether the dataset labels this as a yawn.
        is_blinking: Whether this is any frame of a blink.
    """

    path: Path
    gray: np.ndarray
    boxes: list[SquareBox]
    dataset_name: DatasetName
    has_closed_eyes: bool = False
    frame_index: int | None = None
    tracked_points: np.ndarray | None = None
    is_yawning: bool = False
    is_blinking: bool = False


def hash_images(images: list[BoxAnnotatedImage]) -> str:
    """Return a digest of the pixels and annotations of `images`."""

    def list_arrays(image: BoxAnnotatedImage) -> list[np.ndarray]:
        tracked_points = [] if image.tracked_points is None else [image.tracked_points]
        flags = np.array([image.has_closed_eyes, image.is_yawning])
        return [image.gray, np.array(image.boxes, np.float32), flags, *tracked_points]

    return hash_arrays(array for image in images for array in list_arrays(image))


def read_fddb_images(data_directory: Path) -> list[BoxAnnotatedImage]:
    """Read the FDDB training scenes under `data_directory` that contain faces and are not held out."""
    images = []
    for scene in readers.read_fddb(data_directory / layout.FDDB_TRAIN_DIRECTORY):
        if scene.boxes and not readers.is_validation_image(scene.path):
            # FDDB boxes span from the crown to the chin.
            boxes = [
                SquareBox((x0 + x1) / 2, y0 + 0.62 * (y1 - y0), 0.66 * (y1 - y0)) for x0, y0, x1, y1 in scene.boxes
            ]
            images.append(BoxAnnotatedImage(scene.path, readers.read_gray(scene.path), boxes, DatasetName.FDDB))
    return images


def read_pointing04_images(data_directory: Path) -> list[BoxAnnotatedImage]:
    """Read the Pointing'04 training subjects under `data_directory`, without the extreme tilts."""
    images = []
    for sample in readers.read_pointing04(data_directory / layout.POINTING04_DIRECTORY):
        if sample.person <= readers.LAST_TRAINING_PERSON_POINTING04 and abs(sample.tilt_deg) <= _MAX_TILT_DEG:
            box = SquareBox(*get_center_and_size(sample.box))
            images.append(BoxAnnotatedImage(sample.path, readers.read_gray(sample.path), [box], DatasetName.POINTING04))
    return images


def read_fairface_images(data_directory: Path) -> list[BoxAnnotatedImage]:
    """Read the FairFace portraits under `data_directory`. They are aligned crops, so the box is constant."""
    images = []
    for path in readers.list_images(data_directory / layout.FAIRFACE_DIRECTORY):
        gray = readers.read_gray(path)
        box = SquareBox(0.5 * len(gray), 0.55 * len(gray), 0.72 * len(gray))
        images.append(BoxAnnotatedImage(path, gray, [box], DatasetName.FAIRFACE))
    return images


def read_crop_images(data_directory: Path, dataset_name: DatasetName) -> list[BoxAnnotatedImage]:
    """Read the crops of `dataset_name` under `data_directory` that are not held out. Each has one annotated face."""
    paths, labels = readers.read_crop_labels(data_directory / layout.CROP_TRAIN_DIRECTORIES[dataset_name])
    images = []
    for index, path in enumerate(paths):
        if dataset_name is DatasetName.COLUMBIA and labels["person"][index] > _LAST_COMPLETE_PERSON_COLUMBIA:
            continue
        if not readers.is_validation_image(path):
            box = SquareBox(*get_center_and_size(labels["box"][index].tolist()))
            points = labels["tracked_points"][index] if "tracked_points" in labels else None
            image = BoxAnnotatedImage(path, readers.read_gray(path), [box], dataset_name, tracked_points=points)
            images.append(image._replace(is_yawning="yawn" in labels and bool(labels["yawn"][index])))
    return images


def read_blink_frames(data_directory: Path) -> list[BoxAnnotatedImage]:
    """Read every blink frame of the training subjects under `data_directory`, and a subsample of the other frames."""
    images = []
    for path in readers.list_blink_clips(data_directory, readers.BLINK_TRAINING_SUBJECTS):
        frames = dict(readers.read_gray_frames(path))
        for row in readers.read_rows(path.with_suffix(".csv")):
            frame_index, is_blinking = int(row["frame"]), int(row["blink_id"]) >= 0
            if is_blinking or frame_index % _OPEN_EYE_FRAME_STRIDE == 0:
                x0, y0, x1, y1 = (float(row[key]) for key in ("x36", "y36", "x45", "y45"))  # the outer eye corners
                box = SquareBox((x0 + x1) / 2, (y0 + y1) / 2 + 0.5 * (x1 - x0), 1.6 * (x1 - x0))
                image = BoxAnnotatedImage(path, frames[frame_index], [box], DatasetName.BLINKS, row["closed"] == "1")
                images.append(image._replace(frame_index=frame_index, is_blinking=is_blinking))
    return images

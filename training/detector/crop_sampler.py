"""Training crops for the detector, and the targets of their output cells."""

import math
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from mvface.detection.detector import ANCHOR_SIZE_PX, FACE_RANGE_PX
from mvface.detection.score_map import CELL_PX
from mvface.training.augmentation.animal_faces import draw_animal_face
from mvface.training.augmentation.antialiasing import warp_antialiased
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.photometric import degrade_image, flip_randomly, sample_log_uniform
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox, hash_images
from mvface.training.datasets.layout import OCCLUDED_DATASETS
from mvface.training.datasets.readers import LabeledFace
from mvface.training.datasets.training_set import TrainingData

POSITIVE_LABEL, NEGATIVE_LABEL, IGNORED_LABEL = 1, 0, -1
_CROP_SIZE_PX = 80
_MIN_WARP_SCALE = 0.6
# Faces between these two rolls are ignored. The engine finds them by rotating the image by 90°.
_MAX_POSITIVE_ROLL_RAD = math.radians(58)
_MIN_NEGATIVE_ROLL_RAD = math.radians(110)
_UPRIGHT_ROLL_STD_RAD = math.radians(12)
_UPRIGHT_FRACTION, _INVERTED_FRACTION = 0.52, 0.06  # the other rolls are uniform over the positive range
_ANIMAL_FRACTION = 0.4  # of the distractors
_MAX_MATCH_DISTANCE_RATIO = 0.35  # between a box and the pseudo-label that replaces it, relative to the box size


class DetectorCrop(NamedTuple):
    """A square grayscale `image`, and the `boxes` of its faces."""

    image: np.ndarray
    boxes: list[SquareBox]


class CropSampler:
    """Samples crops from the box-annotated images of `data` and the faces of `augmenter`.

    Roll is relative to `mean_shape`.

    Attributes:
        digest: The hash of the faces and images.
    """

    def __init__(self, data: TrainingData, augmenter: Augmenter, mean_shape: np.ndarray) -> None:
        self.digest = augmenter.digest + hash_images(data.head_pose_images + data.portraits)
        self._augmenter = augmenter
        self._negative_sampler = augmenter.negative_sampler
        self._mean_shape = mean_shape
        self._scenes, self._head_pose_images, self._portraits = (
            refine_boxes(images, augmenter.faces, mean_shape)
            for images in (data.scenes, data.head_pose_images or data.scenes, data.portraits)
        )
        self._occluded_portraits = [image for image in self._portraits if image.dataset_name in OCCLUDED_DATASETS]

    def sample_crop(self, rng: np.random.Generator) -> DetectorCrop:
        """Return a crop of a real image, or a face-free crop with a face, a distractor or nothing pasted on it."""
        selector = rng.random()
        if selector < 0.4:
            images = self._scenes if selector < 0.35 else self._head_pose_images
            image, boxes = _crop_near_face(images[rng.integers(len(images))], rng)
            return DetectorCrop(degrade_image(image, ANCHOR_SIZE_PX, rng), boxes)

        image = self._negative_sampler.sample_crop(_CROP_SIZE_PX, rng)
        if selector < 0.68:
            sample = self._augmenter.sample_face(rng)  # already degraded
            box = SquareBox.from_rolled_points(sample.points, self._mean_shape)
            return DetectorCrop(image, [_paste_head(sample.image, box, image, rng)])

        boxes = []
        if selector < 0.86 and self._portraits:
            portraits = self._occluded_portraits if selector < 0.77 and self._occluded_portraits else self._portraits
            portrait = portraits[rng.integers(len(portraits))]
            boxes.append(_paste_head(portrait.gray, portrait.boxes[0], image, rng))
        elif selector >= 0.92:  # a distractor, so that the pasted ellipse itself does not indicate a face
            distractor = self._negative_sampler.sample_crop(_CROP_SIZE_PX, rng)
            if rng.random() < _ANIMAL_FRACTION:
                draw_animal_face(distractor, _CROP_SIZE_PX / 2 * (self._mean_shape + 1), rng)
            _paste_head(distractor, SquareBox(_CROP_SIZE_PX / 2, _CROP_SIZE_PX / 2, _CROP_SIZE_PX / 2), image, rng)
        return DetectorCrop(degrade_image(image, ANCHOR_SIZE_PX, rng), boxes)

    def sample_background(self, rng: np.random.Generator) -> np.ndarray:
        """Return a candidate for hard-negative mining. Scenes are unsuitable, as their smallest faces have no box."""
        image = self._negative_sampler.sample_crop(_CROP_SIZE_PX, rng, prefer_backgrounds=True)
        image = np.rot90(flip_randomly(image, rng), int(rng.integers(4)))
        return degrade_image(np.ascontiguousarray(image), ANCHOR_SIZE_PX, rng)


def refine_boxes(
    images: list[BoxAnnotatedImage], faces: list[LabeledFace], mean_shape: np.ndarray
) -> list[BoxAnnotatedImage]:
    """Return `images` with each box replaced by the exact, rotated box of the matching one of `faces`, if any."""
    faces_by_image = defaultdict(list)
    for face in faces:  # the shape excludes images that were cropped or resized differently
        faces_by_image[face.path, face.load_gray_image().shape].append(face)

    def refine_box(box: SquareBox, image: BoxAnnotatedImage) -> SquareBox:
        for face in faces_by_image[image.path, image.gray.shape]:
            exact_box = SquareBox.from_rolled_points(face.points, mean_shape)
            if math.hypot(exact_box.x - box.x, exact_box.y - box.y) < _MAX_MATCH_DISTANCE_RATIO * box.size_px:
                return exact_box
        return box._replace(is_exact=False)  # its roll is unknown

    return [image._replace(boxes=[refine_box(box, image) for box in image.boxes]) for image in images]


def compute_cell_targets(boxes: list[SquareBox]) -> np.ndarray:
    """Return the (6, rows, columns) targets of a crop with the face `boxes`.

    The channels are the class label, x and y offsets in cells, log size, roll, and whether the box is exact.
    """
    rows, columns = np.mgrid[0:_CROP_SIZE_PX:CELL_PX, 0:_CROP_SIZE_PX:CELL_PX]
    targets = np.zeros((6, *rows.shape), np.float32)
    labels, offsets_x, offsets_y, log_sizes, rolls_rad, exact_flags = targets  # views
    min_size_px, max_size_px = FACE_RANGE_PX
    for x, y, size_px, is_exact, roll_rad in boxes:
        if size_px > 1.6 * max_size_px or abs(roll_rad) > _MIN_NEGATIVE_ROLL_RAD:
            continue
        distances_px = np.hypot(columns - x, rows - y)
        labels[(distances_px < max(0.5 * size_px, CELL_PX)) & (labels == NEGATIVE_LABEL)] = IGNORED_LABEL
        is_near = distances_px < max(0.2 * size_px, 0.72 * CELL_PX)
        if min_size_px <= size_px <= max_size_px and abs(roll_rad) <= _MAX_POSITIVE_ROLL_RAD:
            labels[is_near] = POSITIVE_LABEL
        if size_px >= 0.7 * min_size_px:  # a face slightly outside the range should still get an accurate box
            offsets_x[is_near] = (x - columns[is_near]) / CELL_PX
            offsets_y[is_near] = (y - rows[is_near]) / CELL_PX
            log_sizes[is_near] = np.log(size_px / ANCHOR_SIZE_PX)
            rolls_rad[is_near] = roll_rad
            exact_flags[is_near] = is_exact
    return targets


def _sample_face_size_px(rng: np.random.Generator) -> float:
    min_size_px, max_size_px = FACE_RANGE_PX
    return sample_log_uniform(rng, 0.75 * min_size_px, 1.1 * max_size_px)


def _sample_roll_rad(rng: np.random.Generator) -> float:
    selector = rng.random()
    if selector < _UPRIGHT_FRACTION:
        return rng.normal(0, _UPRIGHT_ROLL_STD_RAD)
    if selector < 1 - _INVERTED_FRACTION:
        return rng.uniform(-1.1, 1.1) * _MAX_POSITIVE_ROLL_RAD
    return rng.uniform(_MIN_NEGATIVE_ROLL_RAD, math.tau - _MIN_NEGATIVE_ROLL_RAD)


def _sample_affine(box: SquareBox, face_size_px: float, rng: np.random.Generator) -> np.ndarray:
    """Return a transform that moves `box` into a crop at `face_size_px`, with a random position, roll and flip."""
    rotation_deg = math.degrees(box.roll_rad - _sample_roll_rad(rng))  # OpenCV's angles are counterclockwise
    affine: np.ndarray = cv2.getRotationMatrix2D((box.x, box.y), rotation_deg, face_size_px / box.size_px)
    affine[:, 2] += rng.uniform(0.1, 0.9, 2) * _CROP_SIZE_PX - (box.x, box.y)
    if rng.random() < 0.5:  # horizontal flip
        affine[0] = (0, 0, _CROP_SIZE_PX - 1) - affine[0]
    return affine


def _transform_box(box: SquareBox, affine: np.ndarray) -> SquareBox:
    x, y = affine @ (box.x, box.y, 1)
    down_x, down_y = affine[:, :2] @ (-math.sin(box.roll_rad), math.cos(box.roll_rad))  # valid under a flip too
    return SquareBox(x, y, box.size_px * math.hypot(down_x, down_y), box.is_exact, math.atan2(-down_x, down_y))


def _crop_near_face(image: BoxAnnotatedImage, rng: np.random.Generator) -> DetectorCrop:
    """Crop around a random face. Some faces are scaled far above the size range, so that their parts are negatives."""
    face_size_px = _sample_face_size_px(rng) if rng.random() < 0.85 else sample_log_uniform(rng, 70, 160)
    affine = _sample_affine(image.boxes[rng.integers(len(image.boxes))], face_size_px, rng)
    boxes = [_transform_box(box, affine) for box in image.boxes]
    return DetectorCrop(warp_antialiased(image.gray, affine, _CROP_SIZE_PX, _MIN_WARP_SCALE), boxes)


def _paste_head(source: np.ndarray, box: SquareBox, destination: np.ndarray, rng: np.random.Generator) -> SquareBox:
    """Blend the head at `box` into `destination`, and return its new box. The rest may contain unlabeled faces."""
    affine = _sample_affine(box, _sample_face_size_px(rng), rng)
    source = warp_antialiased(source, affine, _CROP_SIZE_PX, _MIN_WARP_SCALE)
    box = _transform_box(box, affine)

    rows, columns = np.ogrid[:_CROP_SIZE_PX, :_CROP_SIZE_PX]
    offsets_x, offsets_y = (columns - box.x).astype(np.float32), (rows - box.y).astype(np.float32)
    cos, sin = math.cos(box.roll_rad) / box.size_px, math.sin(box.roll_rad) / box.size_px
    distances_x = (cos * offsets_x + sin * offsets_y) / rng.uniform(0.75, 1.1)
    distances_y = (cos * offsets_y - sin * offsets_x + 0.1) / rng.uniform(0.9, 1.2)
    opacity = np.clip((1 - cv2.magnitude(distances_x, distances_y)) / 0.25, 0, 1)
    destination[:] = cv2.blendLinear(source, destination, opacity, 1 - opacity)
    return box

"""Crops without faces, used as negative examples and as occluder textures."""

import itertools
import math

import cv2
import numpy as np

from mvface.detection.detector import Detection, Detector, get_pyramid_levels
from mvface.geometry.landmarks import get_center_and_size
from mvface.training.augmentation.photometric import sample_log_uniform
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox

# Tight portraits have no face-free region, so after this many attempts a small part of a face is accepted.
_MAX_STRICT_ATTEMPTS = 20
_MIN_ANNOTATED_FACE_SIZE_PX = 36  # smaller faces in a scene often have no box


class NegativeSampler:
    """Samples from `backgrounds`, which contain no people, and from `scenes`, whose faces have boxes."""

    def __init__(self, backgrounds: list[BoxAnnotatedImage], scenes: list[BoxAnnotatedImage]) -> None:
        self._backgrounds = backgrounds
        self._images = backgrounds + scenes  # scenes add hands, hair and clothes

    def sample_crop(self, size_px: int, rng: np.random.Generator, *, prefer_backgrounds: bool = False) -> np.ndarray:
        """Return a random square that contains no face center, resized to `size_px`.

        With `prefer_backgrounds`, scenes are used only if there are no backgrounds.
        """
        images = self._backgrounds if prefer_backgrounds and self._backgrounds else self._images
        for attempt in itertools.count():
            image = images[rng.integers(len(images))]
            crop_size_px = max(int(min(image.gray.shape) * sample_log_uniform(rng, 0.25, 1)), 1)
            top, left = (int(rng.integers(length - crop_size_px + 1)) for length in image.gray.shape)
            face_boxes = image.boxes
            if attempt >= _MAX_STRICT_ATTEMPTS:
                face_boxes = [box for box in face_boxes if box.size_px < 2 * crop_size_px]
            crop_box = SquareBox(left + crop_size_px / 2, top + crop_size_px / 2, crop_size_px)
            if not _contains_face(crop_box, face_boxes):
                break
        return resize_square(image.gray[top : top + crop_size_px, left : left + crop_size_px], size_px)

    def mine_hard_negatives(self, detector: Detector) -> list[np.ndarray]:
        """Return an upright crop around each false positive of `detector`, at twice the detection's size."""
        images = self._images.copy()
        for background in self._backgrounds:
            images += [background._replace(gray=np.rot90(background.gray, count).copy()) for count in (1, 2, 3)]
        crops = []
        for image in images:
            for detection in detector.detect_faces(image.gray, get_pyramid_levels(image.gray)):
                box = SquareBox(*get_center_and_size(detection.box))
                if image.boxes and (box.size_px < _MIN_ANNOTATED_FACE_SIZE_PX or _contains_face(box, image.boxes)):
                    continue
                crops.append(_crop_upright(image.gray, detection))
        return crops


def resize_square(image: np.ndarray, size_px: int) -> np.ndarray:
    """Resize the square `image` to `size_px`, with area averaging where bilinear interpolation would alias."""
    interpolation = cv2.INTER_AREA if len(image) > 1.7 * size_px else cv2.INTER_LINEAR
    return cv2.resize(image, (size_px, size_px), interpolation=interpolation)


def _crop_upright(image: np.ndarray, detection: Detection) -> np.ndarray:
    """Return what the cascade sees when it starts from `detection`: an upright square of twice its size."""
    x, y, size_px = get_center_and_size(detection.box)
    crop_size_px = round(2 * size_px)
    affine: np.ndarray = cv2.getRotationMatrix2D((x, y), math.degrees(detection.roll_rad), 1)
    affine[:, 2] += (crop_size_px - 1) / 2 - np.array([x, y])
    return cv2.warpAffine(image, affine, (crop_size_px, crop_size_px), borderMode=cv2.BORDER_REPLICATE)


def _contains_face(region: SquareBox, face_boxes: list[SquareBox]) -> bool:
    return any(
        max(abs(box.x - region.x), abs(box.y - region.y)) < region.size_px / 2 + box.size_px / 3 for box in face_boxes
    )

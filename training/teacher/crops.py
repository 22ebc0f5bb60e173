"""The teacher's input: an upright, square crop of a face."""

import numpy as np

from mvface.alignment.cascade import INITIAL_ROI_RADIUS_RATIO
from mvface.imaging.face_roi import FaceRoi

_CROP_SIZE_RATIO = 4 / 3  # relative to the face size
_CROP_CORNERS = np.array([[-0.5, -0.5], [0.5, 0.5]], np.float32) * _CROP_SIZE_RATIO


def extract_crop(image: np.ndarray, box_similarity: np.ndarray, size_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `size_px` crop of `image` at `box_similarity`, and the similarity from crop to image pixels."""
    face_size_px = size_px / _CROP_SIZE_RATIO
    roi = FaceRoi(image, box_similarity, INITIAL_ROI_RADIUS_RATIO)
    warped, corners = roi.warp_crop(box_similarity, _CROP_CORNERS, face_size_px, 0)
    scale_rotation, center = box_similarity.view(np.complex64) / (face_size_px, 1)
    translation = center - scale_rotation * (corners.mean(axis=0) @ (1, 1j))
    crop_to_image = np.array([scale_rotation.real, scale_rotation.imag, translation.real, translation.imag])
    return warped[:size_px, :size_px], crop_to_image

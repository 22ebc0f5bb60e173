"""The box that a face's landmarks would have if the face were upright."""

import numpy as np

from mvface.geometry.landmarks import compute_bounding_box, get_center_and_size
from mvface.geometry.shape_model import align_shape
from mvface.training.geometry.transforms import to_model_frame


def compute_box_similarity(mean_shape: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the similarity transform from the unit square to the box of `points`, rotated with the face's roll.

    Roll is relative to `mean_shape`. Unlike the shape model's scale, the box size does not shrink in profile.
    """
    rotation = align_shape(points, mean_shape)[0][:2] @ (1, 1j)
    rotation /= abs(rotation)
    upright_points = to_model_frame(np.array([rotation.real, rotation.imag, 0, 0]), points)
    x, y, size_px = get_center_and_size(compute_bounding_box(upright_points))
    return np.array([size_px * rotation, complex(x, y) * rotation], np.complex64).view(np.float32)

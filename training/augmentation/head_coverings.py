"""Synthetic cloth around the whole head: veils and balaclavas with a slit for the eyes, and headscarves."""

import cv2
import numpy as np

from mvface.geometry.landmarks import BROWS, JAW, LEFT_EYE, NASION, NOSE_BRIDGE, NOSE_TIP, RIGHT_EYE
from mvface.training.augmentation import drawing
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.face_masks import sample_cloth_texture
from mvface.training.augmentation.negative_sampler import NegativeSampler

_VEIL_FRACTION = 0.75  # the others leave the face open
_DARK_FRACTION = 0.6
_DRAPED_FRACTION = 0.8


def add_head_covering(
    image: np.ndarray, head: ProjectedHead, negative_sampler: NegativeSampler, rng: np.random.Generator
) -> np.ndarray:
    """Draw a veil or a headscarf on `head` in the square `image`. Returns the opacity at each pixel."""
    mask = np.zeros_like(image)
    drawing.fill_polygon(mask, _sample_outline(head, rng), 255)
    opening = _sample_eye_slit(head, rng) if rng.random() < _VEIL_FRACTION else _sample_face_opening(head, rng)
    drawing.fill_polygon(mask, head.project_points(opening), 0)

    intensity = rng.uniform(4, 45) if rng.random() < _DARK_FRACTION else rng.uniform(45, 235)
    cloth = cv2.resize(np.rot90(sample_cloth_texture(intensity, negative_sampler, rng), rng.integers(2)), image.shape)
    return drawing.blend_overlay(image, cloth, drawing.convert_to_opacity(mask))


def _sample_outline(head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Return the convex silhouette of the cloth, in sample pixels."""
    lateral, down, forward = head.eye_distance * head.axes
    skull_center = head.points_3d[NASION] - 0.75 * forward + rng.uniform(-0.15, 0.1) * down
    skull = head.project_points(skull_center) + rng.uniform(0.95, 1.3) * head.eye_distance_px * drawing.UNIT_CIRCLE
    face = head.points_3d[[*JAW, NOSE_TIP]]
    face = face + rng.uniform(0.08, 0.3) * (face - face.mean(axis=0))
    hem = skull_center + 3.5 * down + rng.uniform(0.5, 2.2) * np.array([lateral, -lateral, forward / 2])
    covered = np.r_[skull, head.project_points(np.r_[face, hem] if rng.random() < _DRAPED_FRACTION else face)]
    return cv2.convexHull(covered.astype(np.float32))[:, 0]


def _sample_eye_slit(head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Return the 3D contour of an opening around both eyes."""
    lateral, down, forward = head.eye_distance * head.axes
    points = head.points_3d
    right, left = points[list(RIGHT_EYE)].mean(axis=0), points[list(LEFT_EYE)].mean(axis=0)
    middle = (right + left) / 2 + 0.14 * forward
    above, below = rng.uniform(0.09, 0.36) * down, rng.uniform(0.1, 0.27) * down
    side = rng.uniform(0.24, 0.42) * lateral
    back, taper = 0.2 * forward, rng.uniform(0.3, 0.9)
    contour = [
        right - side - back - taper * above,
        right - above,
        middle - rng.uniform(0.6, 1.15) * above,
        left - above,
        left + side - back - taper * above,
        left + side - back + taper * below,
        left + below,
        middle + rng.uniform(0.2, 1.1) * below,
        right + below,
        right - side - back + taper * below,
    ]
    return drawing.interpolate_curve(np.array(contour), is_closed=True) if rng.random() < 0.7 else np.array(contour)


def _sample_face_opening(head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Return the 3D contour of an opening that hides the hair, the ears and the edge of the jaw."""
    points = head.points_3d
    jaw = points[list(JAW)]
    forehead = points[BROWS][[-1, -3, 2, 0]] - rng.uniform(0.05, 0.45) * head.eye_distance * head.axes[1]
    jaw = jaw + rng.uniform(0, 0.16) * (points[list(NOSE_BRIDGE)].mean(axis=0) - jaw)
    return drawing.interpolate_curve(np.r_[jaw, forehead], is_closed=True)

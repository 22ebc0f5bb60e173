"""Synthetic occlusion. Each function modifies a square grayscale `image` in place."""

import cv2
import numpy as np

from mvface.training.augmentation.drawing import blend_overlay
from mvface.training.augmentation.photometric import sample_log_uniform


def add_occluder(image: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw an ellipse of `texture`, or fingers, over part of the face. Returns the opacity at each pixel."""
    size_px = len(image)
    mask = np.zeros(image.shape, np.float32)
    center = rng.uniform(0.25, 0.75, 2) * size_px
    length_px = sample_log_uniform(rng, 0.15, 0.6) * size_px
    angle_deg = rng.uniform(0, 180)
    if rng.random() < 0.7:
        width_px = sample_log_uniform(rng, 0.05, 0.26) * size_px
        cv2.ellipse(mask, (tuple(center), (width_px, length_px), angle_deg), 1, cv2.FILLED)
        return blend_overlay(image, texture, mask)

    finger_width_px = rng.uniform(0.04, 0.07) * size_px
    finger_spacing = np.array([np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))]) * finger_width_px
    for finger_index in range(rng.integers(2, 5)):
        finger_center = center + (finger_index - 1) * rng.uniform(0.95, 1.2) * finger_spacing
        ellipse = (tuple(finger_center), (finger_width_px, length_px), rng.normal(angle_deg, 5))
        cv2.ellipse(mask, ellipse, 1, cv2.FILLED)
    middle = slice(size_px * 3 // 8, size_px * 5 // 8)
    skin_intensity = image[middle, middle].mean()
    shading = 0.4 + 0.7 * cv2.GaussianBlur(mask, (0, 0), finger_width_px / 5)
    skin = cv2.addWeighted(shading, skin_intensity * rng.uniform(0.6, 1.1), texture, 0.15, 0, dtype=cv2.CV_8U)
    return blend_overlay(image, skin, mask)


def truncate_at_border(image: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate a frame border across the face, replicated as in the engine. Returns a mask of the `points` inside."""
    axis = rng.integers(2)
    lines = image.T if axis == 0 else image
    coordinates = points[:, axis]
    if rng.random() < 0.5:
        lines, coordinates = lines[::-1], len(image) - 1 - coordinates
    border_index = int(len(image) * rng.uniform(0.2, 0.42))
    lines[:border_index] = lines[border_index]
    return coordinates >= border_index

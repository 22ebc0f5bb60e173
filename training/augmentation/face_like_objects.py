"""Synthetic objects that resemble a face in outline and symmetry, as hard negatives for the confidence."""

import cv2
import numpy as np

from mvface.training.augmentation import drawing


def draw_face_like_object(image: np.ndarray, rng: np.random.Generator) -> None:
    """Turn the square, face-free `image` into a symmetric texture, or draw a disk with holes, such as a button."""
    size_px = len(image)
    if rng.random() < 0.35:
        image[:, : -(size_px // 2) - 1 : -1] = image[:, : size_px // 2].copy()
        return

    center = size_px * rng.normal(0.5, 0.02, 2)
    diameters_px = size_px * rng.uniform(0.4, 0.75) * rng.uniform(0.9, 1.1, 2)
    intensity = rng.uniform(50, 240)
    canvas, mask = image.copy(), np.zeros(image.shape, np.float32)
    cv2.ellipse(mask, (tuple(center), tuple(diameters_px), 0), 1, cv2.FILLED)
    canvas = cv2.addWeighted(canvas, rng.uniform(0, 0.25), canvas, 0, 0.85 * intensity)
    for _ in range(rng.integers(3)):  # ridges
        ridge = tuple(center), tuple(diameters_px * rng.uniform(0.6, 1)), 0
        cv2.ellipse(canvas, ridge, intensity * rng.uniform(0.4, 1.2), max(round(0.015 * size_px), 1))

    hole_count = int(rng.integers(2, 5))
    first_angle_rad = rng.normal(np.pi / hole_count - np.pi / 2, 0.3)  # two holes lie side by side, like eyes
    directions = np.exp(1j * (first_angle_rad + 2 * np.pi * np.arange(hole_count) / hole_count))
    offsets = rng.uniform(0.12, 0.3) * diameters_px * np.c_[directions.real, directions.imag]
    hole_diameters_px = rng.uniform(0.06, 0.18) * diameters_px * rng.uniform(0.7, 1.3, 2)
    hole_intensity = intensity * rng.uniform(0, 0.6)
    for offset in offsets:
        cv2.ellipse(canvas, (tuple(center + offset), tuple(hole_diameters_px), 0), hole_intensity, cv2.FILLED)
    shading = 1 + 0.12 * drawing.sample_smooth_noise(image.shape, 5, rng)
    drawing.blend_overlay(image, drawing.convert_to_uint8(cv2.GaussianBlur(canvas, (3, 3), 0) * shading), mask)

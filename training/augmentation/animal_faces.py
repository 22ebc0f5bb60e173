"""Synthetic animal faces, as hard negatives: fur, round dark eyes and a muzzle, where a person's features would be."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mvface.geometry.landmarks import EYES, LIPS, NOSE_TIP
from mvface.training.augmentation import drawing
from mvface.training.augmentation.photometric import sample_log_uniform


def draw_animal_face(image: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> None:
    """Draw the head of a dog, a cat or a bear into the square `image`, near the (68, 2) landmarks `points`."""
    origin = points[EYES].mean(axis=0)
    down = (points[LIPS].mean(axis=0) - origin) * rng.uniform(0.8, 1.15)
    lateral = down[::-1] * (1, -1) * rng.uniform(0.7, 1.15)
    axes, unit_px = np.array([lateral, down]), float(np.hypot(*down))
    turn = (points[NOSE_TIP] - origin - 0.6 * down) @ lateral / (lateral @ lateral + 1e-6)
    turn = float(np.clip(turn, -0.6, 0.6))  # the muzzle's sideways offset

    def fill_ellipse(canvas: np.ndarray, x: float, y: float, radii: ArrayLike, value: float) -> None:
        """The eyes are at (±0.5, 0), and the mouth is at (0, 1)."""
        contour = (x, y) + drawing.UNIT_CIRCLE * np.asarray(radii) * rng.normal(1, 0.04, (20, 1))
        drawing.fill_polygon(canvas, origin + contour @ axes, min(value, 255))

    fur_intensity, dark = rng.uniform(45, 225), rng.uniform(3, 40)
    mask, coat = np.zeros_like(image), np.full_like(image, fur_intensity)
    fill_ellipse(mask, -turn / 2, rng.uniform(0.1, 0.4), rng.uniform((1, 1.1), (1.6, 1.5)), 255)
    fill_ellipse(mask, -turn, 2.2, (rng.uniform(0.8, 1.6), 1.5), 255)
    ear = rng.uniform((0.8, -1.3, 0.25, 0.35), (1.3, 0, 0.45, 0.8))
    eye_patch, eye_patch_gain = rng.uniform((-0.35, 0.15, 0.12), (0.1, 0.4, 0.35)), rng.uniform(0.45, 1.35)
    for side in (-1, 1):
        fill_ellipse(mask, side * ear[0], ear[1], ear[2:], 255)
        fill_ellipse(coat, side * ear[0], ear[1], 0.7 * ear[2:], fur_intensity * rng.uniform(0.4, 1))
        fill_ellipse(coat, side / 2, eye_patch[0], eye_patch[1:], eye_patch_gain * fur_intensity)
    nose_y = rng.uniform(0.5, 0.85)
    fill_ellipse(coat, turn, nose_y + 0.15, rng.uniform(0.35, 0.7, 2), fur_intensity * rng.uniform(0.55, 1.5))
    coat = cv2.GaussianBlur(coat, (0, 0), unit_px * rng.uniform(0.04, 0.14))
    hairs = drawing.sample_smooth_noise(image.shape, int(len(image) * rng.uniform(0.2, 0.7)), rng)
    blotches = drawing.sample_smooth_noise(image.shape, int(rng.integers(6, 20)), rng)
    coat = drawing.convert_to_uint8(coat * (1 + rng.uniform(0.02, 0.14) * hairs + rng.uniform(0.02, 0.14) * blotches))

    eye_radii, iris_intensity = rng.uniform((0.1, 0.07), (0.2, 0.17)), sample_log_uniform(rng, 8, 150)
    glint_x, glint_y, glint_intensity = rng.normal(0, 0.04), rng.normal(-0.03, 0.02), rng.uniform(20, 255)
    for x in (-0.5, 0.5):
        fill_ellipse(coat, x, 0, eye_radii, dark)
        fill_ellipse(coat, x, 0, 0.7 * eye_radii, iris_intensity)
        fill_ellipse(coat, x, 0, 0.45 * eye_radii, dark)
        fill_ellipse(coat, x + glint_x, glint_y, (0.02, 0.015), glint_intensity)
    nose_radius, lip_y = rng.uniform(0.12, 0.32), nose_y + rng.uniform(0.25, 0.45)
    if rng.random() < 0.5:  # an open mouth with a tongue
        radius_x, radius_y = rng.uniform(0.25, 0.5), rng.uniform(0.08, 0.3)
        fill_ellipse(coat, turn, lip_y + radius_y / 2, (radius_x, radius_y), dark)
        fill_ellipse(coat, turn, lip_y + radius_y, (0.55 * radius_x, 0.7 * radius_y), rng.uniform(40, 170))
    corner_x, corner_y = rng.uniform(0.3, 0.6), lip_y + rng.uniform(-0.2, 0.12)
    for side in (-1, 1):
        lip = np.array([(0, nose_y), (0, lip_y - 0.08), (side * corner_x / 2, lip_y), (side * corner_x, corner_y)])
        curve = origin + drawing.interpolate_curve(lip) @ axes + turn * lateral
        drawing.draw_polyline(coat, curve, dark + rng.uniform(0, 0.4) * fur_intensity, 0.04 * unit_px)
    fill_ellipse(coat, turn, nose_y, (nose_radius, 0.75 * nose_radius), dark + sample_log_uniform(rng, 2, 80))
    for side in (-1, 1):
        fill_ellipse(coat, turn + side * 0.45 * nose_radius, nose_y + 0.03, 0.25 * nose_radius, dark / 2)

    coat = cv2.GaussianBlur(coat, (0, 0), unit_px * rng.uniform(0.008, 0.03))
    drawing.blend_overlay(image, coat, drawing.convert_to_opacity(mask))

"""Synthetic objects in front of the mouth, which resemble an open mouth or a lip: microphones, cups and tongues."""

import cv2
import numpy as np

from mvface.geometry.landmarks import INNER_LIPS, LIPS, LOWER_INNER_LIP, NOSE_BRIDGE, UPPER_INNER_LIP
from mvface.training.augmentation import drawing
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.photometric import sample_log_uniform

_TONGUE_FRACTION = 0.3
_DARK_FRACTION = 0.6


def add_mouth_object(image: np.ndarray, head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Draw an object at the mouth of `head` in the square `image`. Returns the opacity at each pixel."""
    mask = np.zeros_like(image)
    draw_object = _draw_tongue if rng.random() < _TONGUE_FRACTION else _draw_held_object
    albedo = draw_object(image, mask, head, rng)
    shading = 1 + rng.uniform(0, 0.2) * drawing.sample_smooth_noise(image.shape, int(rng.integers(6, 40)), rng)
    return drawing.blend_overlay(image, drawing.convert_to_uint8(albedo * shading), drawing.convert_to_opacity(mask))


def _draw_held_object(image: np.ndarray, mask: np.ndarray, head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Draw a rounded tip on a handle into `mask`: a microphone, a cigarette, a bottle. Returns its intensities."""
    unit_px = head.eye_distance_px
    center = head.points[LIPS].mean(axis=0) + unit_px * rng.normal(0, (0.12, 0.08))
    radius_px = unit_px * sample_log_uniform(rng, 0.07, 0.33)
    tip = drawing.UNIT_CIRCLE * radius_px * rng.uniform(0.75, 1.3, 2)
    drawing.fill_polygon(mask, center + tip, 255)
    if rng.random() < 0.9:
        angle_rad = rng.uniform(-0.6, np.pi + 0.6)  # from either side, or from below
        end = center + unit_px * rng.uniform(0.6, 2) * np.array([np.cos(angle_rad), np.sin(angle_rad)])
        drawing.draw_polyline(mask, np.array([center, end]), 255, radius_px * sample_log_uniform(rng, 0.2, 2))
    albedo = np.full_like(image, rng.uniform(3, 50) if rng.random() < _DARK_FRACTION else rng.uniform(50, 240))
    if rng.random() < 0.4:  # a highlight
        drawing.fill_polygon(albedo, center + 0.4 * tip + rng.normal(0, 0.3 * radius_px, 2), rng.uniform(40, 200))
    return cv2.GaussianBlur(albedo, (0, 0), 0.25 * radius_px)


def _draw_tongue(image: np.ndarray, mask: np.ndarray, head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Draw a tongue that hangs over the lower lip into `mask`. Returns its intensities."""
    points = head.points_3d
    _, down, forward = head.eye_distance * head.axes
    root = points[UPPER_INNER_LIP] + rng.uniform(0, 0.5) * (points[LOWER_INNER_LIP] - points[UPPER_INNER_LIP])
    tip = points[LOWER_INNER_LIP] + rng.uniform(0.12, 0.5) * down + rng.uniform(0.05, 0.25) * forward
    half_width = rng.uniform(0.28, 0.42) * (points[INNER_LIPS[4]] - points[INNER_LIPS[0]])
    tip += rng.normal(0, 0.25) * half_width
    middle = 0.3 * root + 0.7 * tip
    contour = np.array(
        [root - half_width, middle - 0.9 * half_width, tip, middle + 0.9 * half_width, root + half_width]
    )
    outline = drawing.interpolate_curve(head.project_points(contour))
    drawing.fill_polygon(mask, outline, 255)

    skin_intensity = float(drawing.sample_intensities(image, head.points[list(NOSE_BRIDGE)]).mean())
    intensity, line_px = min(skin_intensity * rng.uniform(0.55, 1), 255), 0.04 * head.eye_distance_px
    albedo = np.full_like(image, intensity)
    groove, root_edge = head.project_points(np.array([root, middle])), outline[[0, -1]]
    for line, min_ratio, max_ratio in ((groove, 0.7, 1), (outline, 0.35, 0.9), (root_edge, 0.1, 0.6)):
        drawing.draw_polyline(albedo, line, intensity * rng.uniform(min_ratio, max_ratio), line_px)
    return cv2.GaussianBlur(albedo, (0, 0), line_px / 2)

"""Synthetic occlusion of eyes by glasses, glare, hair and objects, with the label that it implies."""

from collections.abc import Sequence

import cv2
import numpy as np

from mvface.training.augmentation import drawing
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.glasses import add_glasses
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.augmentation.occlusion import add_occluder

_GLASSES_FRACTION, _OBJECT_FRACTION, _GLARE_FRACTION, _HAIR_FRACTION = 0.13, 0.05, 0.04, 0.03
_LENS_OPACITY_RANGE, _COVERAGE_RANGE = (0.82, 0.96), (0.45, 0.85)  # from readable to unreadable
_MAX_DARK_LENS_INTENSITY, _DEEP_TINT_FRACTION, _DEEP_TINT_TRANSMITTANCE_RANGE = 45, 0.65, (0.13, 0.35)
_EYE_REGION_MM = np.array([(-9, -5.5), (9, 3.5)])  # the corners of the eye's opening, relative to its center
_OBJECT_CANVAS_MM = 115  # `add_occluder` scales its shapes to the image


def occlude_eyes(
    image: np.ndarray,
    eye_centers: Sequence[np.ndarray],
    px_per_mm: float,
    head: ProjectedHead,
    negative_sampler: NegativeSampler,
    rng: np.random.Generator,
) -> np.ndarray:
    """Possibly draw over the eyes at `eye_centers` in the square `image`.

    Returns:
        The probability that each eye is now unreadable.
    """

    def compute_eye_means(values: np.ndarray) -> np.ndarray:
        regions = (center + px_per_mm * _EYE_REGION_MM for center in eye_centers)
        return np.array([drawing.crop_around_points(values, region, 0)[0].mean() for region in regions])

    selector, center = rng.random(), eye_centers[int(rng.integers(len(eye_centers)))]
    if (selector := selector - _GLASSES_FRACTION) < 0:
        original = image.copy()
        opacity = add_glasses(image, head, negative_sampler, rng)
        occlusions = np.interp(compute_eye_means(opacity), _LENS_OPACITY_RANGE, (0, 1))
        # Most dark lenses become a deep tint, or a faint closed eye would be more likely to be an opaque lens.
        is_dark = occlusions.any() and compute_eye_means(image).max() < _MAX_DARK_LENS_INTENSITY
        if not (is_dark and rng.random() < _DEEP_TINT_FRACTION):
            return occlusions
        image[:] = drawing.convert_to_uint8(image + rng.uniform(*_DEEP_TINT_TRANSMITTANCE_RANGE) * opacity * original)
        return np.zeros(len(eye_centers))
    if (selector := selector - _OBJECT_FRACTION) < 0:
        opacity = _add_object(image, center, px_per_mm, negative_sampler, rng)
    elif (selector := selector - _GLARE_FRACTION) < 0:
        opacity = _add_glare(image, center, px_per_mm, rng)
    elif selector < _HAIR_FRACTION:
        opacity = _add_hair(image, center, px_per_mm, rng)
    else:
        return np.zeros(len(eye_centers))
    return np.interp(compute_eye_means(opacity), _COVERAGE_RANGE, (0, 1))


def add_panel(image: np.ndarray, eye_centers: np.ndarray, px_per_mm: float, rng: np.random.Generator) -> np.ndarray:
    """Cover one or both of the (2, 2) `eye_centers` with a plain visor or patch. Returns which eyes are covered."""
    is_covered = np.array([(1, 1), (1, 1), (1, 0), (0, 1)], bool)[rng.integers(4)]
    mask = np.zeros_like(image)
    drawing.draw_polyline(mask, eye_centers[is_covered][[0, -1]], 255, px_per_mm * rng.uniform(32, 60))
    shading = 1 + rng.uniform(0, 0.12) * drawing.sample_smooth_noise(image.shape, int(rng.integers(3, 40)), rng)
    panel = drawing.convert_to_uint8(rng.uniform(10, 240) * shading)
    drawing.blend_overlay(image, panel, drawing.convert_to_opacity(mask))
    return is_covered


def _add_object(
    image: np.ndarray, center: np.ndarray, px_per_mm: float, negative_sampler: NegativeSampler, rng: np.random.Generator
) -> np.ndarray:
    size_px = round(_OBJECT_CANVAS_MM * px_per_mm)
    left, top = (center.clip(0, len(image)) + size_px / 2).astype(int)
    window, interior = np.s_[top : top + size_px, left : left + size_px], np.s_[size_px:-size_px, size_px:-size_px]
    canvas = np.pad(image, size_px, "edge")
    opacity = np.zeros(canvas.shape, np.float32)
    opacity[window] = add_occluder(canvas[window], negative_sampler.sample_crop(size_px, rng), rng)
    image[:] = canvas[interior]
    return opacity[interior]


def _add_glare(image: np.ndarray, center: np.ndarray, px_per_mm: float, rng: np.random.Generator) -> np.ndarray:
    """Blend in the reflection of a window or a lamp on a lens."""
    mask = np.zeros(image.shape, np.float32)
    position, size = center + px_per_mm * rng.normal(0, 5, 2), px_per_mm * rng.uniform((8, 5), (50, 30))
    cv2.ellipse(mask, (tuple(position), tuple(size), rng.normal(0, 30)), min(rng.uniform(0.4, 1.4), 1), cv2.FILLED)
    opacity = cv2.GaussianBlur(mask, (0, 0), px_per_mm * rng.uniform(0.4, 2.5))
    glare = rng.uniform(130, 255) * (1 + 0.12 * drawing.sample_smooth_noise(image.shape, len(image) // 6, rng))
    drawing.blend_images(image, drawing.convert_to_uint8(glare), opacity)
    return opacity


def _add_hair(image: np.ndarray, center: np.ndarray, px_per_mm: float, rng: np.random.Generator) -> np.ndarray:
    """Draw strands that fall from the forehead: from a sparse fringe to a dense lock."""
    mask, hair = np.zeros_like(image), image.copy()
    intensity = rng.uniform(5, 70) if rng.random() < 0.7 else rng.uniform(70, 200)
    slope, bend, offset_mm = rng.normal(0, (0.5, 0.004, 7))
    spread_mm, end_mm = rng.uniform((4, -6), (16, 35))
    for _ in range(rng.integers(6, 70)):
        y = np.linspace(-45, end_mm + rng.normal(0, 4), 5)
        x = rng.normal(offset_mm, spread_mm) + rng.normal(slope, 0.08) * y + bend * y**2
        strand, width_px = center + px_per_mm * np.c_[x, y], px_per_mm * rng.uniform(0.5, 3.5)
        drawing.draw_polyline(mask, strand, 255, width_px)
        drawing.draw_polyline(hair, strand, min(intensity * rng.uniform(0.6, 1.4), 255), width_px)
    return drawing.blend_overlay(image, hair, drawing.convert_to_opacity(mask))

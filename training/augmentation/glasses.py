"""Synthetic clear, tinted, dark and mirrored glasses, on a plane in front of the eyes."""

from typing import NamedTuple

import cv2
import numpy as np

from mvface.geometry.landmarks import INNER_EYE_CORNERS, JAW, OUTER_EYE_CORNERS
from mvface.training.augmentation import drawing
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.negative_sampler import NegativeSampler

_REFLECTION_SIZE_PX = 48
_ANGLES_RAD = np.linspace(0, 2 * np.pi, 33)  # from the temple, through the bottom, the nose and the top
_HINGE_INDEX, _BRIDGE_INDEX, _TOP_INDEX = 30, 18, 22  # in `_ANGLES_RAD`


class _LensShape(NamedTuple):
    """A superellipse. Lengths are relative to the distance between the outer eye corners.

    Attributes:
        half_height: Half of the lens height.
        exponent: 2 is an ellipse, and larger values are more rectangular.
        taper: How much narrower the bottom is than the top.
        droop: How far the bottom extends toward the temple.
        tilt: How far the outer end rises.
    """

    half_height: float
    exponent: float
    taper: float
    droop: float
    tilt: float


_LENS_SHAPES = np.array(
    [
        _LensShape(0.26, 2.0, 0.0, 0.0, 0.0),  # round
        _LensShape(0.21, 3.2, 0.14, 0.03, 0.05),  # trapezoidal
        _LensShape(0.25, 2.5, 0.16, 0.22, -0.1),  # aviator
        _LensShape(0.21, 2.5, 0.15, 0.0, 0.22),  # cat eye
        _LensShape(0.15, 4.0, 0.06, 0.0, 0.0),  # rectangular
        _LensShape(0.29, 3.0, 0.08, 0.08, 0.0),  # oversized
    ]
)


def add_glasses(
    image: np.ndarray, head: ProjectedHead, negative_sampler: NegativeSampler, rng: np.random.Generator
) -> np.ndarray:
    """Draw glasses on `head` in the square `image`. Returns the opacity of the lenses at each pixel."""
    outlines = head.project_points(_sample_outlines(head, rng))
    selector = rng.random()
    if selector < 0.22:  # clear
        lens_opacity, reflectance = rng.uniform(0, 0.15), max(rng.uniform(-0.15, 0.2), 0)
    elif selector < 0.47:  # tinted
        lens_opacity, reflectance = rng.uniform(0.35, 0.78), max(rng.uniform(-0.05, 0.12), 0)
    elif selector < 0.87:  # dark
        lens_opacity, reflectance = min(rng.uniform(0.88, 1.1), 1), 0.35 * rng.random() ** 2
    else:  # mirrored
        lens_opacity, reflectance = 1, rng.uniform(0.5, 1)
    reflection = negative_sampler.sample_crop(_REFLECTION_SIZE_PX, rng) / np.float32(255)
    reflection = 255 * reflectance * reflection ** rng.uniform(1, 3) + lens_opacity * rng.uniform(0, 30)
    if rng.random() < 0.35:  # a specular highlight
        x, y = rng.integers(8, _REFLECTION_SIZE_PX - 8, size=2).tolist()
        cv2.ellipse(reflection, ((x, y), tuple(rng.uniform(3, 12, 2)), rng.uniform(0, 180)), 220, cv2.FILLED)
    gradient = rng.uniform(0, 0.2) if rng.random() < 0.3 else 0  # some lenses are lighter at the bottom

    opacity = np.zeros(image.shape, np.float32)
    for outline in outlines:
        region, origin = drawing.crop_around_points(image, outline, 1)
        mask = np.zeros_like(region)
        drawing.fill_polygon(mask, outline - origin, 255)
        coverage = drawing.convert_to_opacity(mask)
        absorption = lens_opacity * (1 - gradient * np.linspace(0, 1, len(region), dtype=np.float32)[:, None] ** 2)
        absorption = coverage * absorption
        reflected = coverage * cv2.resize(reflection, region.shape[::-1])
        region[:] = drawing.convert_to_uint8(region * (1 - absorption) + reflected)
        opacity_region, _ = drawing.crop_around_points(opacity, outline, 1)
        np.maximum(opacity_region, absorption, out=opacity_region)
    _draw_frame(image, head, outlines, rng)
    return opacity


def _sample_outlines(head: ProjectedHead, rng: np.random.Generator) -> np.ndarray:
    """Return the (2, points, 3) outlines of the subject's right and left lens."""
    first, second = _LENS_SHAPES[rng.integers(len(_LENS_SHAPES), size=2)]
    shape = _LensShape(*first + rng.uniform(0, 0.35) * (second - first))
    circle = np.array([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)])
    x, y = np.sign(circle) * np.abs(circle) ** (2 / shape.exponent)
    x, y = x * (1 - shape.taper * y) + shape.droop * y.clip(0), y - shape.tilt * x
    half_width = rng.uniform(0.25, 0.32)
    half_height = shape.half_height * rng.uniform(0.85, 1.15)
    outward = rng.uniform(0.06, 0.1) + half_width * (1 + x)
    below = half_height * (y + rng.uniform(0, 0.4))
    ahead = rng.uniform(0.16, 0.26) - rng.uniform(0.1, 0.45) * outward**2  # the lenses wrap around the face
    offsets = np.stack([np.c_[side * outward, below, ahead] for side in (-1, 1)])
    center = head.points_3d[OUTER_EYE_CORNERS + INNER_EYE_CORNERS].mean(axis=0)
    return center + head.eye_distance * offsets @ head.axes


def _draw_frame(image: np.ndarray, head: ProjectedHead, outlines: np.ndarray, rng: np.random.Generator) -> None:
    """Draw the rims of the projected lens `outlines`, the bridge, and the temples that face the camera."""
    intensity = rng.uniform(5, 55) if rng.random() < 0.7 else rng.uniform(70, 235)
    width_px = (0.012 if rng.random() < 0.4 else rng.uniform(0.025, 0.07)) * head.eye_distance_px
    rim_span = slice(_BRIDGE_INDEX - 2, None) if rng.random() < 0.15 else slice(None)  # half-rim or full
    for outline, side, ear in zip(outlines, (-1, 1), (JAW[0], JAW[-1]), strict=True):
        drawing.draw_polyline(image, outline[rim_span], intensity, width_px)
        if side * head.axes[0, 2] > -0.1:
            drawing.draw_polyline(image, np.array([outline[_HINGE_INDEX], head.points[ear]]), intensity, 1.2 * width_px)
    drawing.draw_polyline(image, outlines[:, _BRIDGE_INDEX], intensity, 1.3 * width_px)
    if rng.random() < 0.25:
        drawing.draw_polyline(image, outlines[:, _TOP_INDEX], intensity, width_px)

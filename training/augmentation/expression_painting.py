"""Paints what a synthetic expression exposes and the source image lacks: eyelids, the lip seam and the mouth cavity."""

import cv2
import numpy as np

from mvface.geometry.landmarks import INNER_LIPS, LEFT_EYE, LOWER_INNER_LIP, NOSE_BRIDGE, RIGHT_EYE, UPPER_INNER_LIP
from mvface.training.augmentation import drawing
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.expressions import Expression

_MIN_PAINTED_CLOSURE = 0.9
_UPPER_LIP_CONTOUR = list(INNER_LIPS[:5])


def paint_expression(image: np.ndarray, head: ProjectedHead, expression: Expression, rng: np.random.Generator) -> None:
    """Complete `image`, in which `head` is already warped to `expression`."""
    if max(expression.eye_closures) >= _MIN_PAINTED_CLOSURE:
        style = rng.random(5)  # shared by both eyes
        for eye, side, closure in zip((RIGHT_EYE, LEFT_EYE), (-1, 1), expression.eye_closures, strict=True):
            if closure >= _MIN_PAINTED_CLOSURE and side * head.axes[0, 2] > -0.8:  # a profile hides the far eye
                _paint_closed_eyelid(image, head, list(eye), style, rng)
    if expression.is_yawning and not expression.keeps_cavity:
        _paint_mouth_cavity(image, head, rng)
    elif expression.is_closing_lips:
        seam = drawing.interpolate_curve(head.points[_UPPER_LIP_CONTOUR])
        _darken_curve(image, seam, 0.035 * head.eye_distance_px, rng.uniform(0.5, 0.85))


def _paint_closed_eyelid(
    image: np.ndarray, head: ProjectedHead, eye: list[int], style: np.ndarray, rng: np.random.Generator
) -> None:
    """Cover the stretched eyelashes with skin, and draw a lash line. `style` holds five values from 0 to 1."""
    skin_opacity, brightness, lash_opacity, lash_width, lash_droop = style.tolist()
    unit_px = head.eye_distance_px
    down = head.affine[:, :2] @ head.axes[1, :2] * head.eye_distance
    margin = drawing.interpolate_curve(head.points[eye[:4]])
    arch = np.sin(np.linspace(0, np.pi, len(margin)))[:, None] ** 0.6
    crease = margin - 0.11 * arch * down
    skin_points = np.r_[margin[3:-3] + 0.11 * down, crease[3:-3] - 0.01 * down]
    skin_intensity = drawing.sample_intensities(image, skin_points).mean() * (0.85 + 0.25 * brightness)

    region, origin = drawing.crop_around_points(image, np.r_[margin, crease], 0.06 * unit_px)
    mask = np.zeros_like(region)
    drawing.fill_polygon(mask, np.r_[margin, crease[::-1]] - origin, 255)
    opacity = cv2.GaussianBlur(drawing.convert_to_opacity(mask, 0.2 + 0.7 * skin_opacity), (0, 0), 0.018 * unit_px)
    skin = skin_intensity * (1 + 0.06 * drawing.sample_smooth_noise(region.shape, 4, rng))
    drawing.blend_images(region, drawing.convert_to_uint8(skin), opacity)
    if lash_droop > 0.4:  # long lashes hang below the margin, where they resemble a narrow, open eye
        droop = (lash_droop - 0.3) * 0.07
        _darken_curve(image, margin + droop / 2 * arch * down, droop * unit_px, 0.15 + 0.35 * lash_opacity)
    lashes = margin + 0.006 * arch * down
    _darken_curve(image, lashes, (0.02 + 0.03 * lash_width) * unit_px, 0.35 + 0.5 * lash_opacity)


def _darken_curve(image: np.ndarray, curve: np.ndarray, width_px: float, max_opacity: float) -> None:
    region, origin = drawing.crop_around_points(image, curve, 2 * width_px + 2)
    mask = np.zeros_like(region)
    drawing.draw_polyline(mask, curve - origin, 255, 1)
    drawing.draw_polyline(mask, curve[2:-2] - origin, 255, width_px)  # tapers toward the corners
    drawing.blend_overlay(region, np.zeros_like(region), drawing.convert_to_opacity(mask, max_opacity))


def _paint_mouth_cavity(image: np.ndarray, head: ProjectedHead, rng: np.random.Generator) -> None:
    """Fill the inner lip contour with a cavity, a tongue and teeth, lit like the surrounding skin."""
    unit_px = head.eye_distance_px
    skin_intensity = float(drawing.sample_intensities(image, head.points[list(NOSE_BRIDGE)]).mean())
    contour = drawing.interpolate_curve(head.points[list(INNER_LIPS)], is_closed=True)
    region, origin = drawing.crop_around_points(image, contour, 3)
    contour -= origin
    upper_lip, lower_lip = contour[: len(contour) // 2 + 1], contour[len(contour) // 2 :]
    opening = head.points[LOWER_INNER_LIP] - head.points[UPPER_INNER_LIP]
    gap_px = max(float(np.hypot(*opening)), 1.0)
    down = opening / gap_px
    half_width = (upper_lip[-1] - upper_lip[0]) / 2

    cavity_intensity = skin_intensity * (0.02 + 0.36 * rng.random() ** 2)
    interior = np.full_like(region, cavity_intensity)
    if rng.random() < 0.85:
        height = rng.uniform(0.25, 0.7)  # relative to the gap
        center = head.points[LOWER_INNER_LIP] - origin - rng.uniform(0.35, 0.55) * height * opening
        tongue = drawing.UNIT_CIRCLE @ (rng.uniform(0.65, 1.1) * half_width, 0.55 * height * opening)
        tongue_intensity = max(skin_intensity * rng.uniform(0.2, 0.85), cavity_intensity)
        drawing.fill_polygon(interior, center + tongue, 0.3 * cavity_intensity + 0.7 * tongue_intensity)
        drawing.fill_polygon(interior, center + 0.65 * tongue, tongue_intensity)
        interior = cv2.GaussianBlur(interior, (0, 0), rng.uniform(0.012, 0.05) * unit_px)

    tooth_intensity = skin_intensity * rng.uniform(0.55, 1.3)
    if rng.random() < 0.55:
        # The lower lip often everts, which exposes its inner surface below the teeth.
        gum_line = lower_lip - min(max(rng.uniform(-0.05, 0.08), 0) * unit_px, 0.15 * gap_px) * down
        drawing.fill_polygon(interior, np.r_[gum_line, lower_lip[::-1] + down], skin_intensity * rng.uniform(0.25, 0.7))
        tooth_vector = -min(rng.uniform(0.02, 0.07) * unit_px, 0.2 * gap_px) * down
        _draw_teeth(interior, gum_line, tooth_vector, tooth_intensity * rng.uniform(0.6, 1))
    if rng.random() < 0.7:
        _draw_teeth(interior, upper_lip, min(rng.uniform(0.03, 0.11) * unit_px, 0.35 * gap_px) * down, tooth_intensity)

    shaded = cv2.GaussianBlur(interior, (3, 3), 0) * (1 + 0.1 * drawing.sample_smooth_noise(region.shape, 5, rng))
    mask = np.zeros_like(region)
    drawing.fill_polygon(mask, contour, 255)
    drawing.blend_overlay(region, drawing.convert_to_uint8(shaded), drawing.convert_to_opacity(mask))


def _draw_teeth(interior: np.ndarray, gum_line: np.ndarray, tooth_vector: np.ndarray, intensity: float) -> None:
    """Draw a row of teeth that extend from `gum_line` by `tooth_vector`, and darken toward the mouth corners."""
    center = len(gum_line) // 2
    edge = gum_line + tooth_vector * np.sin(np.linspace(0.2, np.pi - 0.2, len(gum_line)))[:, None]
    for half_count, shading in ((center - 1, 0.55), (center - 3, 1.0)):
        span = slice(center - half_count, center + half_count + 1)
        drawing.fill_polygon(interior, np.r_[gum_line[span], edge[span][::-1]], min(shading * intensity, 255))

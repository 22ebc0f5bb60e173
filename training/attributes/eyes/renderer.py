"""Renders an eyeball into a real tile and warps its eyelids, which gives exact labels at any gaze and closure.

Positions are in the tile's millimeters, with y downward.
"""

import math
from typing import NamedTuple

import numpy as np

from mvface.geometry.rotation import angles_to_axis
from mvface.training.attributes.eyes.tiles import (
    TILE_CENTER_PX,
    TILE_MM_PER_PX,
    TILE_SIZE_PX,
    blend_state_labels,
)
from mvface.utils.jit import jit_helper, jit_kernel

# The iris center relative to the midpoint of the eye's corners: its position at rest, and its displacement per unit of
# the gaze axis and of the head's z axis. The x values are near a regression on Columbia's faces.
_REST_IRIS_MM = np.array([0.1, -2.5])
_EYE_ROTATION_RADII_MM = np.array([9.0, 10.0])
_HEAD_ROTATION_RADII_MM = np.array([6.0, 4.5])
_PITCH_RANGE_DEG, _MAX_YAW_DEG = (-42, 28), 42
_CLOSED_FRACTION, _DROOP_FRACTION, _SQUINT_FRACTION = 0.2, 0.07, 0.1
# From closed to open. A narrower rendered opening looks like the lashes of a real closed eye.
_GAP_RANGE_MM = (1.2, 2.8)
_MIN_OPEN_GAP_MM = 3.0
_COORDINATES_MM = (np.arange(TILE_SIZE_PX) - TILE_CENTER_PX) * TILE_MM_PER_PX
_LASH_BAND_MM, _UPPER_SKIN_MM, _LOWER_SKIN_MM = 1.6, 7.0, 9.0  # how far from each eyelid the warp reaches
_SOURCE_MARGIN_MM = 0.6  # the warp discards this much beyond the fitted eyelids, which may miss part of the real iris
_MIN_CLOSED_MARGIN_MM = -1.0  # a closed eye may keep a strip of the real one, which makes its lash line uneven


class _Appearance(NamedTuple):
    """Intensities are relative to the skin's, and opacities run from 0 to 1."""

    iris_radius_mm: float
    pupil_radius_mm: float
    iris_intensity: float
    sclera_intensity: float
    side_light: float  # the change in intensity per millimeter
    shadow_opacity: float
    glint_x_mm: float
    glint_y_mm: float
    glint_intensity: float
    lash_opacity: float
    lash_length_mm: float
    eyelid_opacity: float  # of the smooth skin that replaces the stretched crease
    eyelid_intensity: float
    blur_mm: float


_MIN_APPEARANCE = np.array(_Appearance(5.2, 1.2, 0.0, 0.65, -0.025, 0.15, -2, -2, -0.8, 0.0, 0.5, 0.1, 0.7, 0.5))
_MAX_APPEARANCE = np.array(_Appearance(6.5, 3.0, 1.0, 1.45, 0.025, 0.8, 2, 1, 1.5, 0.9, 2.2, 1.0, 1.15, 1.4))


def select_renderable_tiles(tiles: np.ndarray) -> np.ndarray:
    """Return a mask of the `tiles` with a clearly open eye that is not seen from the side."""
    widths_mm = tiles["contour_mm"][:, 3, 0] - tiles["contour_mm"][:, 0, 0]
    return (tiles["gap_mm"] > 5) & (widths_mm > 15) & (tiles["head_rotation"][:, 2, 2] > 0.6)


def render_eye(tile: np.void, rng: np.random.Generator) -> np.ndarray:
    """Replace the eye in `tile` with one at a random gaze and closure, and update its labels.

    Returns:
        The x and y by which the midpoint of the fitted corners would move, since a fit follows the eyelids.
    """
    contour_mm, head_axis = tile["contour_mm"], tile["head_rotation"][:, 2]
    pitch_deg, yaw_deg = rng.uniform(*_PITCH_RANGE_DEG), rng.triangular(-_MAX_YAW_DEG, 0, _MAX_YAW_DEG) * 1.2
    gaze_axis = tile["head_rotation"] @ angles_to_axis(pitch_deg, yaw_deg)
    eyeball_mm = _REST_IRIS_MM + _HEAD_ROTATION_RADII_MM * head_axis[:2] + rng.normal(0, 0.3, 2)
    iris_mm = eyeball_mm - _EYE_ROTATION_RADII_MM * gaze_axis[:2]
    iris_drop_mm = _EYE_ROTATION_RADII_MM[1] * (head_axis[1] - gaze_axis[1])
    upper_mm, lower_mm = float(contour_mm[1:3, 1].mean()), float(contour_mm[4:, 1].mean())
    new_upper_mm, new_lower_mm = _sample_eyelids(upper_mm, lower_mm, iris_mm[1], iris_drop_mm, rng)

    appearance = _Appearance(*rng.uniform(_MIN_APPEARANCE, _MAX_APPEARANCE).tolist())
    eyelids_mm = _trace_eyelids(contour_mm, new_upper_mm - upper_mm, new_lower_mm - lower_mm, lower_mm - upper_mm)
    tile["gap_mm"] = gap_mm = new_lower_mm - new_upper_mm
    margin_mm = _SOURCE_MARGIN_MM if gap_mm else rng.uniform(_MIN_CLOSED_MARGIN_MM, _SOURCE_MARGIN_MM)
    tile["pixels"] = _paint_eye(tile["pixels"], eyelids_mm, margin_mm, contour_mm[3, 0], iris_mm, gaze_axis, appearance)

    openness = np.interp(gap_mm, _GAP_RANGE_MM, (0, 1))
    tile["state"] = blend_state_labels(openness)
    is_iris_visible = gap_mm > _GAP_RANGE_MM[1] and gaze_axis[2] > 0.3
    tile["iris_mm"], tile["gaze_axis"] = (iris_mm, gaze_axis) if is_iris_visible else (np.nan, np.nan)
    return np.array([0, rng.uniform(0.1, 0.45) * (new_upper_mm - upper_mm + new_lower_mm - lower_mm) / 1.3])


def _sample_eyelids(
    upper_mm: float, lower_mm: float, iris_y_mm: float, iris_drop_mm: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Return new heights for the eyelids. Both follow the iris, the upper one closely."""
    upper_mm = 0.5 * (upper_mm + rng.uniform(0.7, 1.4) * iris_drop_mm) + 0.5 * (iris_y_mm - 3.2) + rng.normal(0, 0.6)
    lower_mm += rng.uniform(0.1, 0.35) * iris_drop_mm + rng.normal(0, 0.3)
    upper_mm = min(upper_mm, lower_mm - _MIN_OPEN_GAP_MM)
    gap_mm, selector = lower_mm - upper_mm, rng.random()
    if selector < _CLOSED_FRACTION:
        seam_mm = lower_mm - gap_mm * 0.5 * rng.random() ** 2
        return seam_mm, seam_mm
    if selector < _CLOSED_FRACTION + _DROOP_FRACTION:  # part of a blink
        return upper_mm + rng.random() * gap_mm, lower_mm
    if selector < _CLOSED_FRACTION + _DROOP_FRACTION + _SQUINT_FRACTION:
        reduction_mm = rng.uniform(0.3, 0.95) * (gap_mm - _MIN_OPEN_GAP_MM)
        return upper_mm + 0.45 * reduction_mm, lower_mm - 0.55 * reduction_mm
    return upper_mm, lower_mm


@jit_helper
def _interpolate_eyelid(contour_mm: np.ndarray, first: int, second: int, t: float) -> float:
    """Return the y at `t` (0 at the outer corner, 1 at the inner) of a cubic near the landmarks `first`, `second`."""
    outer_x, outer_y, inner_x, inner_y = contour_mm[0, 0], contour_mm[0, 1], contour_mm[3, 0], contour_mm[3, 1]
    t1 = min(max((contour_mm[first, 0] - outer_x) / (inner_x - outer_x), 0.2), 0.42)
    t2 = min(max((contour_mm[second, 0] - outer_x) / (inner_x - outer_x), 0.58), 0.8)
    arch1 = (contour_mm[first, 1] - outer_y - t1 * (inner_y - outer_y)) / (t1 * (1 - t1))
    arch2 = (contour_mm[second, 1] - outer_y - t2 * (inner_y - outer_y)) / (t2 * (1 - t2))
    return outer_y + t * (inner_y - outer_y) + t * (1 - t) * (arch1 + (arch2 - arch1) * (t - t1) / (t2 - t1))


@jit_kernel
def _trace_eyelids(contour_mm: np.ndarray, upper_shift_mm: float, lower_shift_mm: float, gap_mm: float) -> np.ndarray:
    """Return the y of the upper and the lower eyelid in each column, before and then after the shifts."""
    eyelids_mm = np.empty((TILE_SIZE_PX, 4))
    for column in range(TILE_SIZE_PX):
        t = min(max((_COORDINATES_MM[column] - contour_mm[0, 0]) / (contour_mm[3, 0] - contour_mm[0, 0]), 0.0), 1.0)
        upper = _interpolate_eyelid(contour_mm, 1, 2, t)
        lower = max(_interpolate_eyelid(contour_mm, 5, 4, t), upper)
        arch = (lower - upper) / gap_mm
        for index, y in enumerate((upper, lower, upper + arch * upper_shift_mm, lower + arch * lower_shift_mm)):
            eyelids_mm[column, index] = y
    return eyelids_mm


@jit_helper
def _compute_ramp(distance: float, width: float) -> float:
    """Return a step from 0 to 1 at a `distance` of 0, spread over twice `width`."""
    return min(max(0.5 + 0.5 * distance / width, 0.0), 1.0)


@jit_helper
def _sample_column(pixels: np.ndarray, column: int, y_mm: float) -> float:
    row = min(max(y_mm / TILE_MM_PER_PX + TILE_CENTER_PX, 0.0), TILE_SIZE_PX - 1.001)
    return pixels[int(row), column] * (1 - row % 1) + pixels[int(row) + 1, column] * (row % 1)


@jit_helper
def _shade_eyeball(x_mm: float, y_mm: float, gaze_axis: np.ndarray, appearance: _Appearance) -> float:
    """Return the intensity at (`x_mm`, `y_mm`) from the center of the iris, a disk that is normal to `gaze_axis`."""
    depth_mm = (x_mm * gaze_axis[0] + y_mm * gaze_axis[1]) / max(gaze_axis[2], 0.3)
    radius_mm = math.sqrt(x_mm**2 + y_mm**2 + 0.8 * depth_mm**2)  # the cornea's bulge lessens the foreshortening
    iris = (0.12 + 0.55 * appearance.iris_intensity**2) * (
        1 - 0.3 * _compute_ramp(radius_mm - appearance.iris_radius_mm + 1, 0.7)
    )
    iris += (0.08 - iris) * _compute_ramp(appearance.pupil_radius_mm - radius_mm, appearance.blur_mm)
    glint_mm = math.hypot(
        x_mm - appearance.glint_x_mm - 4 * gaze_axis[0], y_mm - appearance.glint_y_mm - 4 * gaze_axis[1]
    )
    iris += max(appearance.glint_intensity, 0) * _compute_ramp(0.5 - glint_mm, appearance.blur_mm)
    return iris + (appearance.sclera_intensity - iris) * _compute_ramp(
        radius_mm - appearance.iris_radius_mm, appearance.blur_mm
    )


@jit_kernel
def _paint_eye(
    pixels: np.ndarray,
    eyelids_mm: np.ndarray,
    margin_mm: float,
    half_width_mm: float,
    iris_mm: np.ndarray,
    gaze_axis: np.ndarray,
    appearance: _Appearance,
) -> np.ndarray:
    """Return `pixels` with the skin warped to the new `eyelids_mm`, and the eyeball and the lashes painted."""
    result, skin = pixels.copy(), 0.0
    for column in range(TILE_SIZE_PX // 2 - 8, TILE_SIZE_PX // 2 + 8):
        skin += _sample_column(pixels, column, eyelids_mm[column, 1] + 4) / 16
    for column in range(TILE_SIZE_PX):
        x, (upper, lower, new_upper, new_lower) = _COORDINATES_MM[column], eyelids_mm[column]
        if lower <= upper:
            continue
        taper = min((lower - upper) / 3, 1.0)  # fades every change out toward the corners
        top, bottom = min(upper, new_upper) - _UPPER_SKIN_MM, max(lower, new_lower) + _LOWER_SKIN_MM
        lashes, new_lashes = upper - taper * margin_mm - _LASH_BAND_MM, new_upper - _LASH_BAND_MM
        lowering = min(max((new_upper - upper) / 5, 0.0), 1.0)
        light = skin * (1 + appearance.side_light * x) * (1 - 0.35 * (x / half_width_mm) ** 2)
        for row in range(TILE_SIZE_PX):
            y = _COORDINATES_MM[row]
            if not top < y < bottom:
                continue
            if y < new_lashes:
                value = _sample_column(pixels, column, top + (y - top) * (lashes - top) / (new_lashes - top))
            elif y < (new_upper + new_lower) / 2:
                value = _sample_column(pixels, column, lashes + min(y - new_lashes, _LASH_BAND_MM))
            else:
                start = lower + taper * margin_mm
                fraction = max(y - new_lower, 0) / (bottom - new_lower)
                value = _sample_column(pixels, column, start + fraction * (bottom - start))
            eyelid = (
                lowering
                * appearance.eyelid_opacity
                * _compute_ramp(y - upper + 2, 2.0)
                * _compute_ramp(new_upper - 1 - y, 1.0)
            )
            value += eyelid * (appearance.eyelid_intensity * light - value)

            opening = taper * (
                _compute_ramp(y - new_upper, appearance.blur_mm) - _compute_ramp(y - new_lower, appearance.blur_mm)
            )
            if opening > 0:
                shadow = 1 - appearance.shadow_opacity * _compute_ramp(new_upper + 1.5 + 3 * lowering - y, 2.0)
                eyeball = _shade_eyeball(x - iris_mm[0], y - iris_mm[1], gaze_axis, appearance)
                value += opening * (light * shadow * eyeball - value)
            # The lashes of a lowered eyelid point down, over the opening.
            lash_end = new_upper + lowering * appearance.lash_length_mm
            lash = _compute_ramp(y - new_upper + 0.7, appearance.blur_mm) - _compute_ramp(
                y - lash_end, 1.3 * appearance.blur_mm
            )
            result[row, column] = min(max(value * (1 - taper * appearance.lash_opacity * max(lash, 0)), 0), 255)
    return result

"""The geometry of synthetic expressions: landmark displacements for blinks, winks, closed lips and yawns.

`points` starts with the 68 3D landmarks, and `axes` holds the head's lateral, down and forward unit vectors.
"""

from typing import NamedTuple

import numpy as np

from mvface.geometry.landmarks import (
    CHIN,
    JAW,
    LANDMARK_COUNT,
    LEFT_BROW,
    LIPS,
    LOWER_EYELIDS,
    LOWER_INNER_LIP,
    LOWER_INNER_LIPS,
    MOUTH_CORNERS,
    NASION,
    OUTER_LIPS,
    RIGHT_BROW,
    UPPER_EYELIDS,
    UPPER_INNER_LIP,
    UPPER_INNER_LIPS,
)
from mvface.training.geometry.distances import compute_interocular_distance

_BLINK_PROBABILITY = 0.07
_WINK_PROBABILITY = 0.14  # if winks are rarer than blinks, a network infers each eye's state from the other eye
_YAWN_PROBABILITY = 0.07
_STRETCH_PROBABILITY = 0.4  # of the faces whose lip gap is above `_MIN_STRETCHABLE_GAP`
_LIP_CLOSURE_PROBABILITY = 0.1  # of the faces whose lip gap is in `_CLOSABLE_GAP_RANGE`
_YAWN_BLINK_PROBABILITY = 0.4
# These are relative to the distance between the outer eye corners.
_YAWN_GAP_RANGE = (0.2, 0.85)
_MIN_STRETCHABLE_GAP = 0.17
_CLOSABLE_GAP_RANGE = (0.02, 0.11)
_STRETCH_RATIO_RANGE = (1.2, 2.2)
_MAX_CLOSED_GAP_RATIO = 0.012  # relative to the face size

_LOWER_OUTER_LIPS = [58, 57, 56]  # below the LOWER_INNER_LIPS entry of the same index
# The fraction of the displacement of the chin, the upper lip or the lower lip that each landmark follows.
_CHIN_WEIGHTS, _UPPER_LIP_WEIGHTS, _LOWER_LIP_WEIGHTS, _CORNER_WEIGHTS = np.zeros((4, LANDMARK_COUNT, 1))
_CHIN_WEIGHTS[list(JAW), 0] = np.interp(np.abs(np.array(JAW) - CHIN), [0, 2, 8], [1, 0.92, 0])
_UPPER_LIP_WEIGHTS[[*OUTER_LIPS[1:6], *UPPER_INNER_LIPS], 0] = 0.75, 0.97, 1, 0.97, 0.75, 0.95, 1, 0.95
_LOWER_LIP_WEIGHTS[[*OUTER_LIPS[7:], *LOWER_INNER_LIPS], 0] = 0.68, 0.94, 1, 0.94, 0.68, 0.93, 1, 0.93
_CORNER_WEIGHTS[LIPS] = (1 - _UPPER_LIP_WEIGHTS - _LOWER_LIP_WEIGHTS)[LIPS]


class Expression(NamedTuple):
    """A change of expression.

    Attributes:
        displacements: (68, 3) offsets of the landmarks, or None for no change.
        eye_closures: For the subject's right and left eye, from 0 (unchanged) to 1 (closed).
        is_yawning: Whether the mouth opens.
        is_closing_lips: Whether the mouth closes.
        keeps_cavity: Whether a yawn stretches the source's own teeth and tongue, which need no painting.
    """

    displacements: np.ndarray | None = None
    eye_closures: tuple[float, float] = (0.0, 0.0)
    is_yawning: bool = False
    is_closing_lips: bool = False
    keeps_cavity: bool = False


NEUTRAL_EXPRESSION = Expression()


def sample_expression(
    points: np.ndarray, axes: np.ndarray, can_move_eyes: bool, can_move_mouth: bool, rng: np.random.Generator
) -> Expression:
    """Return a random expression, usually the neutral one, that moves only the permitted parts."""
    mouth = _sample_mouth_expression(points, axes, rng) if can_move_mouth else NEUTRAL_EXPRESSION
    if not can_move_eyes:
        return mouth
    selector = rng.random()
    if selector < (_YAWN_BLINK_PROBABILITY if mouth.is_yawning else _BLINK_PROBABILITY):
        closures = (min(rng.uniform(0.35, 1.6), 1.0),) * 2
        displacements = _sample_eye_closure(points, axes, closures, 0.8 if mouth.is_yawning else 0.15, rng)
    elif selector > 1 - _WINK_PROBABILITY:
        closed, opened = min(rng.uniform(0.5, 2.5), 1.0), max(rng.uniform(-0.75, 0.25), 0.0)
        closures = (closed, opened) if rng.random() < 0.5 else (opened, closed)
        displacements = _sample_eye_closure(points, axes, closures, 0.35, rng)
    else:
        return mouth
    if mouth.displacements is not None:
        displacements += mouth.displacements
    return mouth._replace(displacements=displacements, eye_closures=closures)


def _sample_mouth_expression(points: np.ndarray, axes: np.ndarray, rng: np.random.Generator) -> Expression:
    gap = (points[LOWER_INNER_LIP] - points[UPPER_INNER_LIP]) @ axes[1] / compute_interocular_distance(points)
    keeps_cavity = bool(gap > _MIN_STRETCHABLE_GAP and rng.random() < _STRETCH_PROBABILITY)
    if keeps_cavity or rng.random() < _YAWN_PROBABILITY:
        target_gap = gap * rng.uniform(*_STRETCH_RATIO_RANGE) if keeps_cavity else rng.uniform(*_YAWN_GAP_RANGE)
        if (added_gap := min(target_gap, _YAWN_GAP_RANGE[1]) - gap) > 0.05:
            return Expression(sample_yawn(points, axes, added_gap, rng), is_yawning=True, keeps_cavity=keeps_cavity)
    elif _CLOSABLE_GAP_RANGE[0] < gap < _CLOSABLE_GAP_RANGE[1] and rng.random() < _LIP_CLOSURE_PROBABILITY:
        return Expression(compute_lip_closure(points), is_closing_lips=True)
    return NEUTRAL_EXPRESSION


def compute_eye_displacements(
    points: np.ndarray, closures: tuple[float, float], lower_eyelid_fraction: float = 0.0
) -> np.ndarray:
    """Return the displacements that close the eyes by `closures`, `lower_eyelid_fraction` of it from below."""
    displacements = np.zeros((LANDMARK_COUNT, 3))
    closing = np.repeat(closures, 2)[:, None] * (points[LOWER_EYELIDS] - points[UPPER_EYELIDS])
    displacements[UPPER_EYELIDS] = (1 - lower_eyelid_fraction) * closing
    displacements[LOWER_EYELIDS] = -lower_eyelid_fraction * closing
    return displacements


def compute_jaw_displacements(jaw_drop: np.ndarray) -> np.ndarray:
    """Return the displacements that move the chin and the lower lip by the 3D vector `jaw_drop`."""
    return (_CHIN_WEIGHTS + _LOWER_LIP_WEIGHTS + 0.45 * _CORNER_WEIGHTS) * jaw_drop


def join_closed_lips(points: np.ndarray) -> np.ndarray:
    """Return the 2D landmarks `points` with each nearly closed or crossed pair of inner lip landmarks joined.

    That is 300-W's convention. Other datasets and pseudo-labels leave a gap of about 1% of the eye distance.
    """
    down = points[CHIN] - points[NASION]
    upper, lower = points[UPPER_INNER_LIPS], points[LOWER_INNER_LIPS]
    max_gap_px = _MAX_CLOSED_GAP_RATIO * np.ptp(points, axis=0).max()
    is_closed = ((lower - upper) @ down < max_gap_px * np.linalg.norm(down))[:, None]
    result = points.copy()
    result[UPPER_INNER_LIPS] = np.where(is_closed, (upper + lower) / 2, upper)
    result[LOWER_INNER_LIPS] = np.where(is_closed, (upper + lower) / 2, lower)
    return result


def _sample_eye_closure(
    points: np.ndarray,
    axes: np.ndarray,
    closures: tuple[float, float],
    squeeze_probability: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Close the eyes. A squeezed eye also raises its lower eyelid and lowers its brow."""
    squeeze = rng.uniform(0.3, 1) if rng.random() < squeeze_probability else rng.uniform(0, 0.25)
    displacements = compute_eye_displacements(points, closures, 0.55 * squeeze)
    brow_drop = rng.uniform(0, 0.06) * squeeze * compute_interocular_distance(points) * axes[1]
    for brow, closure in zip((RIGHT_BROW, LEFT_BROW), closures, strict=True):
        displacements[list(brow)] = closure * brow_drop
    return displacements


def compute_lip_closure(points: np.ndarray) -> np.ndarray:
    """Raise the lower lip until the inner lips coincide. The jaw follows half of the motion."""
    closing = points[UPPER_INNER_LIPS] - points[LOWER_INNER_LIPS]
    displacements = compute_jaw_displacements(closing[1]) - 0.5 * _CHIN_WEIGHTS * closing[1]
    displacements[LOWER_INNER_LIPS] = displacements[_LOWER_OUTER_LIPS] = closing
    return displacements


def sample_yawn(points: np.ndarray, axes: np.ndarray, added_gap: float, rng: np.random.Generator) -> np.ndarray:
    """Widen the lip gap by `added_gap` eye distances, and round the mouth."""
    lateral, down, forward = axes
    eye_distance = compute_interocular_distance(points)
    upper_lip_rise = min(rng.uniform(0, 0.2) * added_gap, 0.06) * eye_distance
    lower_lip_drop = added_gap * eye_distance - upper_lip_rise
    jaw_direction = down - rng.uniform(0.15, 0.45) * forward  # the jaw rotates about a hinge near the ears
    displacements = _LOWER_LIP_WEIGHTS * lower_lip_drop * jaw_direction - _UPPER_LIP_WEIGHTS * upper_lip_rise * down
    displacements += _CHIN_WEIGHTS * rng.uniform(0.72, 0.98) * lower_lip_drop * jaw_direction

    # The corners move to about halfway between the lips, which also removes a smile.
    upper, lower = (points[index] + displacements[index] for index in (UPPER_INNER_LIP, LOWER_INNER_LIP))
    corner_center = points[MOUTH_CORNERS].mean(axis=0)
    corner_drop = (upper + rng.uniform(0.35, 0.55) * (lower - upper) - corner_center) @ down
    displacements += _CORNER_WEIGHTS * max(corner_drop, 0) * down

    offsets = (points[LIPS] - corner_center) @ lateral
    width_ratio = np.clip(rng.uniform(0.46, 0.7) * eye_distance / max(np.ptp(offsets), 1e-6), 0.72, 1.15)
    displacements[LIPS] += (width_ratio - 1) * offsets[:, None] * lateral
    # The inner lip landmarks spread along the rounded contour.
    for right, center, left in (UPPER_INNER_LIPS, LOWER_INNER_LIPS):
        displacements[[right, left]] += 0.38 * (points[[right, left]] - points[center]) @ np.outer(lateral, lateral)
    return displacements

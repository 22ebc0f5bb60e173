"""Turns the eye network's measurements into one person's openness, iris centers and smoothed gaze."""

import math
from typing import NamedTuple

import numpy as np

from mvface.attributes.eye_state import EyelidBaseline
from mvface.attributes.gaze import GAZE_WEIGHT, IRIS_X, IRIS_Y, PITCH, VISIBILITY, YAW
from mvface.face import Eye, Gaze
from mvface.imaging.eye_crops import get_eye_center
from mvface.tracking.one_euro_filter import compute_alpha
from mvface.utils.jit import jit_kernel

_FIXATION_CUTOFF_HZ = 1.0
_NOISE_DEG = 1.5  # the cutoff rises with the cube of a change in these units, so a saccade passes within one frame
_MIN_GAP_RATIO = 0.4  # a squint or a downward glance narrows the gap further, but is not a closure
_MIN_WIDE_OPENNESS = 0.7  # those narrow both eyes, so beside an eye this open `_MIN_GAP_RATIO` does not apply
_MIN_IRIS_OPENNESS = 0.2
_CLOSED_EYE_WEIGHT = 0.1  # relative to an open eye's 1.1, so that a wink does not close `eye_openness`


class EyeResults(NamedTuple):
    """The fields of `Face` that describe the eyes."""

    eye_openness: float | None = None
    gaze: Gaze | None = None
    right_eye: Eye = Eye()
    left_eye: Eye = Eye()


class EyeEstimator:
    """Holds one person's baseline eyelid gaps and gaze filter."""

    def __init__(self) -> None:
        self._baselines = EyelidBaseline(), EyelidBaseline()
        self._filtered = np.zeros((2, GAZE_WEIGHT + 1))

    def estimate_eyes(
        self, measurements: np.ndarray, landmarks: np.ndarray, elapsed_s: float, strength: float
    ) -> EyeResults:
        """Return the results of one frame.

        Args:
            measurements: The face's entry in the result of `GazeModel.measure_eyes`. It is overwritten.
            landmarks: The reported landmarks, which the iris centers follow.
            elapsed_s: Time since this person's previous frame; 0 restarts the filter and keeps the baselines.
            strength: The smoothing strength; 0 turns smoothing off.
        """
        _filter_measurements(self._filtered, measurements, landmarks, elapsed_s, strength)
        eyes, rows = [], measurements.tolist()
        openness_sum = openness_weight_sum = pitch_sum = yaw_sum = gaze_weight_sum = 0.0
        for row, openness in zip(rows, self._estimate_openness(rows, elapsed_s), strict=True):
            pitch, yaw, iris_x, iris_y, gaze_weight, visibility, *_ = row
            if not visibility:
                eyes.append(Eye())
                continue
            if openness < _MIN_IRIS_OPENNESS:
                gaze_weight = 0.0
            eyes.append(Eye(openness, (iris_x, iris_y), Gaze(pitch, yaw)) if gaze_weight else Eye(openness))
            openness_weight = visibility**2 * (_CLOSED_EYE_WEIGHT + openness)
            openness_sum += openness_weight * openness
            openness_weight_sum += openness_weight
            pitch_sum += gaze_weight * pitch
            yaw_sum += gaze_weight * yaw
            gaze_weight_sum += gaze_weight
        return EyeResults(
            openness_sum / openness_weight_sum if openness_weight_sum else None,
            Gaze(pitch_sum / gaze_weight_sum, yaw_sum / gaze_weight_sum) if gaze_weight_sum else None,
            *eyes,
        )

    def _estimate_openness(self, rows: list[list[float]], elapsed_s: float) -> list[float]:
        """Update the baselines with each eye's measurement in `rows`, and return its openness; 0 if it is hidden."""
        factors = []
        for baseline, row in zip(self._baselines, rows, strict=True):
            visibility, open_probability, gap_mm = row[VISIBILITY:]
            gap_ratio = baseline.normalize_gap(gap_mm, open_probability, elapsed_s) if visibility else 0.0
            factors.append((open_probability, min(gap_ratio, 1.0)))
        min_gap_ratio = 0.0 if max(map(math.prod, factors)) >= _MIN_WIDE_OPENNESS else _MIN_GAP_RATIO
        return [open_probability * max(gap_ratio, min_gap_ratio) for open_probability, gap_ratio in factors]


@jit_kernel
def _filter_measurements(
    filtered: np.ndarray, measurements: np.ndarray, landmarks: np.ndarray, elapsed_s: float, strength: float
) -> None:
    """Smooth the gaze and the iris offsets in `measurements`, and move the latter to image coordinates.

    The eyes move together, so their mean change sets one cutoff. An eye restarts when its iris reappears.
    """
    pitch_change = yaw_change = weight_sum = 0.0
    for eye in range(2):
        weight = measurements[eye, GAZE_WEIGHT]
        if weight > 0 and filtered[eye, GAZE_WEIGHT] > 0:
            pitch_change += weight * (measurements[eye, PITCH] - filtered[eye, PITCH])
            yaw_change += weight * (measurements[eye, YAW] - filtered[eye, YAW])
            weight_sum += weight
    alpha = 1.0
    if weight_sum > 0 and elapsed_s > 0 and strength > 0:
        change = math.hypot(pitch_change, yaw_change) / weight_sum / _NOISE_DEG
        alpha = compute_alpha((_FIXATION_CUTOFF_HZ + change**3) / strength, elapsed_s)
    for eye in range(2):
        is_continuous = alpha < 1 and filtered[eye, GAZE_WEIGHT] > 0 and measurements[eye, GAZE_WEIGHT] > 0
        for column in range(filtered.shape[1]):
            if is_continuous:
                measurements[eye, column] += (1 - alpha) * (filtered[eye, column] - measurements[eye, column])
            filtered[eye, column] = measurements[eye, column]
        center_x, center_y = get_eye_center(landmarks, eye)
        measurements[eye, IRIS_X] += center_x
        measurements[eye, IRIS_Y] += center_y

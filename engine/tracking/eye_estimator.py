"""Turns the eye network's measurements into one person's openness, iris centers and smoothed gaze."""

import math
from typing import NamedTuple

import numpy as np

from mvface.attributes.eye_network import GAZE_WEIGHT, IRIS_X, IRIS_Y, PITCH, YAW
from mvface.face import CLOSED_OPENNESS, Eye, Gaze
from mvface.imaging.eye_crops import get_eye_center
from mvface.tracking.one_euro_filter import compute_alpha
from mvface.utils.jit import jit_kernel
from mvface.utils.running_mean import RunningMeanGain

_FIXATION_CUTOFF_HZ = 1.0
_NOISE_DEG = 1.5  # the cutoff rises with the cube of a change in these units, so a saccade passes within one frame
_DEFAULT_BASELINE_GAP_MM, _MIN_BASELINE_GAP_MM = 8.0, 4.0
_BASELINE_UPDATE_PROBABILITY = 0.8
_BASELINE_TIME_CONSTANT_S = 20.0


class EyeResults(NamedTuple):
    """The fields of `Face` that describe the eyes."""

    eye_openness: float | None = None
    gaze: Gaze | None = None
    right_eye: Eye = Eye()
    left_eye: Eye = Eye()


class _OpennessScale:
    """Maps one eye's state and eyelid gap to its openness, relative to the gap that it usually has when open."""

    def __init__(self) -> None:
        self._baseline_mm = _DEFAULT_BASELINE_GAP_MM
        self._gain = RunningMeanGain(_BASELINE_TIME_CONSTANT_S)

    def compute_openness(self, open_probability: float, gap_mm: float, elapsed_s: float) -> float:
        """Return at most `CLOSED_OPENNESS` for a closed eye, and more for an open one. Update the baseline."""
        if open_probability <= 0.5:
            return CLOSED_OPENNESS * 2 * open_probability
        if open_probability > _BASELINE_UPDATE_PROBABILITY and elapsed_s > 0:
            deviation_mm = max(gap_mm, _MIN_BASELINE_GAP_MM) - self._baseline_mm
            self._baseline_mm += self._gain.advance_time(elapsed_s) * deviation_mm
        gap_ratio = min(max(gap_mm, 0.1) / self._baseline_mm, 1.0)
        return CLOSED_OPENNESS + (1 - CLOSED_OPENNESS) * (2 * open_probability - 1) * gap_ratio


class EyeEstimator:
    """Holds one person's baseline eyelid gaps and gaze filter."""

    def __init__(self) -> None:
        self._scales = _OpennessScale(), _OpennessScale()
        self._filtered = np.zeros((2, GAZE_WEIGHT + 1))

    def estimate_eyes(
        self, measurements: np.ndarray, landmarks: np.ndarray, elapsed_s: float, strength: float
    ) -> EyeResults:
        """Return the results of one frame. The face's openness is its more open eye's, so a wink is not a closure.

        Args:
            measurements: The face's entry in the result of `EyeNetwork.measure_eyes`. It is overwritten.
            landmarks: The reported landmarks, which the iris centers follow.
            elapsed_s: Time since this person's previous frame; 0 restarts the filter and keeps the baselines.
            strength: The smoothing strength; 0 turns smoothing off.
        """
        _filter_measurements(self._filtered, measurements, landmarks, elapsed_s, strength)
        eyes, max_openness = [], None
        pitch_sum = yaw_sum = weight_sum = 0.0
        for scale, row in zip(self._scales, measurements.tolist(), strict=True):
            pitch, yaw, iris_x, iris_y, weight, open_probability, gap_mm = row
            if math.isnan(open_probability):
                eyes.append(Eye())
                continue
            openness = scale.compute_openness(open_probability, gap_mm, elapsed_s)
            eyes.append(Eye(openness, (iris_x, iris_y), Gaze(pitch, yaw)) if weight else Eye(openness))
            max_openness = max(openness, max_openness or 0.0)
            pitch_sum, yaw_sum, weight_sum = pitch_sum + weight * pitch, yaw_sum + weight * yaw, weight_sum + weight
        return EyeResults(
            max_openness, Gaze(pitch_sum / weight_sum, yaw_sum / weight_sum) if weight_sum else None, *eyes
        )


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

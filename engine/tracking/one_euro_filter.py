"""The one-euro filter: a low-pass filter whose cutoff rises with speed, so that both jitter and lag are low."""

import math

import numpy as np

from mvface.face import Pose, Position
from mvface.utils.jit import jit_helper, jit_kernel

_MIN_CUTOFF_HZ = 0.35
_SPEED_COEFFICIENT = 70.0  # beta: cutoff in Hz per face width per second
_NOISE_WIDTHS_PER_S = 0.2  # below this speed, which noise alone can reach, the cutoff rises only with the cube
_DERIVATIVE_CUTOFF_HZ = 5.0
# The change of pitch, yaw, roll (degrees), x and y (mm) that counts as one face width, and of z as a fraction of z.
_POSE_UNITS_PER_WIDTH = np.array([200.0, 200.0, 200.0, 140.0, 140.0, 3.0])
_ROLL, _Z = 2, 5


class LandmarkFilter:
    """Filters each of the (n, 2) float32 `points` independently, starting from their first values."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = points.copy()
        self._velocities = np.zeros_like(points)

    def filter_points(self, points: np.ndarray, elapsed_s: float, face_width_px: float, strength: float) -> np.ndarray:
        """Return the filtered `points`. `elapsed_s` and `strength`, which divides the cutoff, must be positive."""
        _update_landmark_filter(self._points, self._velocities, points, elapsed_s, face_width_px, strength)
        return self._points.copy()


class PoseFilter:
    """Filters each component of a head's `pose` and `position` independently, starting from their first values."""

    def __init__(self, pose: Pose, position: Position) -> None:
        self._state = np.array([(*pose, *position), (0.0,) * 6])  # the values, and their velocities

    def filter_pose(self, pose: Pose, position: Position, elapsed_s: float, strength: float) -> tuple[Pose, Position]:
        """Return the filtered `pose` and `position`. `elapsed_s` and `strength` must be positive."""
        pitch, yaw, roll, x, y, z = _update_pose_filter(self._state, *pose, *position, elapsed_s, strength)
        return Pose(pitch, yaw, roll), Position(x, y, z)


@jit_helper
def compute_alpha(cutoff_hz: float, elapsed_s: float) -> float:
    """Return the weight of a new sample in a first-order low-pass filter."""
    return 1 - math.exp(-2 * math.pi * cutoff_hz * elapsed_s)


@jit_helper
def _compute_adaptive_alpha(widths_per_s: float, elapsed_s: float, strength: float) -> float:
    speed = widths_per_s**3 / (widths_per_s**2 + _NOISE_WIDTHS_PER_S**2)
    return compute_alpha((_MIN_CUTOFF_HZ + _SPEED_COEFFICIENT * speed) / strength, elapsed_s)


@jit_kernel
def _update_landmark_filter(
    filtered: np.ndarray, velocities: np.ndarray, points: np.ndarray, elapsed_s: float, width_px: float, strength: float
) -> None:
    velocity_alpha = compute_alpha(_DERIVATIVE_CUTOFF_HZ, elapsed_s)
    for i in range(len(points)):
        for axis in range(2):
            velocity = (points[i, axis] - filtered[i, axis]) / elapsed_s
            velocities[i, axis] += velocity_alpha * (velocity - velocities[i, axis])
        widths_per_s = math.sqrt(velocities[i, 0] ** 2 + velocities[i, 1] ** 2) / width_px
        alpha = _compute_adaptive_alpha(widths_per_s, elapsed_s, strength)
        for axis in range(2):
            filtered[i, axis] += alpha * (points[i, axis] - filtered[i, axis])


@jit_kernel
def _update_pose_filter(
    state: np.ndarray,
    pitch: float,
    yaw: float,
    roll: float,
    x: float,
    y: float,
    z: float,
    elapsed_s: float,
    strength: float,
) -> tuple[float, float, float, float, float, float]:
    velocity_alpha = compute_alpha(_DERIVATIVE_CUTOFF_HZ, elapsed_s)
    state[0, _ROLL] += 360 * round((roll - state[0, _ROLL]) / 360)  # follow the short way across ±180°
    for i, value in enumerate((pitch, yaw, roll, x, y, z)):
        state[1, i] += velocity_alpha * ((value - state[0, i]) / elapsed_s - state[1, i])
        widths_per_s = abs(state[1, i]) / (_POSE_UNITS_PER_WIDTH[i] * (z if i == _Z else 1))
        state[0, i] += _compute_adaptive_alpha(widths_per_s, elapsed_s, strength) * (value - state[0, i])
    return state[0, 0], state[0, 1], (state[0, _ROLL] + 180) % 360 - 180, state[0, 3], state[0, 4], state[0, _Z]

"""The Euler angle convention of head pose.

Camera axes are x right, y down and z away from the camera. Angles are (pitch, yaw, roll) in degrees: positive pitch is
up, positive yaw is toward the image's left, and positive roll is clockwise in the image. The rotation matrix is
Rx(-pitch) Ry(yaw) Rz(roll). Its columns are the head's axes: toward the left ear, the chin and the back of the head.

A head pose is relative to the line of sight. OpenFace and opentrack define theirs relative to the optical axis.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from mvface.utils.jit import jit_helper

type Vector3 = tuple[float, float, float]


def euler_to_matrix(angles_deg: ArrayLike) -> np.ndarray:
    """Convert (pitch, yaw, roll) to a (3, 3) rotation matrix in camera axes."""
    return np.column_stack(euler_to_axes(*np.asarray(angles_deg).tolist()))


def compute_openface_angles_rad(angles_deg: Vector3, position: Vector3) -> Vector3:
    """Return OpenFace's (a, b, c), for which Rx(a) Ry(b) Rz(c) is the rotation relative to the optical axis.

    Args:
        angles_deg: The (pitch, yaw, roll) relative to the line of sight.
        position: The head's position in camera axes.
    """
    (_, xy, xz), (_, yy, yz), (zx, zy, zz) = _compute_camera_frame_axes(angles_deg, position)
    a = math.atan2(-zy, zz)
    cos, sin = math.cos(a), math.sin(a)  # undoing Rx first keeps the angles consistent near gimbal lock (profile)
    return a, math.atan2(zx, math.hypot(zy, zz)), math.atan2(cos * xy + sin * xz, cos * yy + sin * yz)


def compute_opentrack_angles_deg(angles_deg: Vector3, position: Vector3) -> Vector3:
    """Return opentrack's (yaw, pitch, roll): Ry(yaw) Rx(-pitch) Rz(roll) is the rotation relative to the optical axis.

    Args:
        angles_deg: The (pitch, yaw, roll) relative to the line of sight.
        position: The head's position in camera axes.
    """
    (_, xy, _), (_, yy, _), (zx, zy, zz) = _compute_camera_frame_axes(angles_deg, position)
    yaw, pitch, roll = math.atan2(zx, zz), math.atan2(zy, math.hypot(zx, zz)), math.atan2(xy, yy)
    return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)


def compute_gaze_vector(pitch_deg: float, yaw_deg: float, position: Vector3 = (0, 0, 1)) -> Vector3:
    """Return the unit vector of a gaze direction in camera axes. It equals the forward axis of the same head pose.

    Args:
        pitch_deg: The pitch relative to the line of sight.
        yaw_deg: The yaw relative to the line of sight.
        position: The head's position in camera axes. With the default, the result is relative to the line of sight.
    """
    x, y, z = euler_to_axes(pitch_deg, yaw_deg, 0)[2]
    return rotate_to_camera_axes((-x, -y, -z), position)


@jit_helper
def euler_to_axes(pitch_deg: float, yaw_deg: float, roll_deg: float) -> tuple[Vector3, Vector3, Vector3]:
    """Return the columns of the rotation matrix. For one rotation, scalar arithmetic is faster than NumPy."""
    pitch, yaw, roll = math.radians(pitch_deg), math.radians(yaw_deg), math.radians(roll_deg)
    cos_p, cos_y, cos_r = math.cos(pitch), math.cos(yaw), math.cos(roll)
    sin_p, sin_y, sin_r = math.sin(pitch), math.sin(yaw), math.sin(roll)
    return (
        (cos_y * cos_r, cos_p * sin_r - sin_p * sin_y * cos_r, -sin_p * sin_r - cos_p * sin_y * cos_r),
        (-cos_y * sin_r, cos_p * cos_r + sin_p * sin_y * sin_r, cos_p * sin_y * sin_r - sin_p * cos_r),
        (sin_y, sin_p * cos_y, cos_p * cos_y),
    )


def _compute_camera_frame_axes(angles_deg: Vector3, position: Vector3) -> list[Vector3]:
    """Return the head's axes in camera axes."""
    return [rotate_to_camera_axes(axis, position) for axis in euler_to_axes(*angles_deg)]


@jit_helper
def rotate_to_camera_axes(vector: Vector3, position: Vector3) -> Vector3:
    """Turn `vector` by the smallest rotation that takes the optical axis to the line of sight through `position`."""
    (x, y, z), (sight_x, sight_y, sight_z) = vector, _normalize(*position)
    radial = sight_x * x + sight_y * y
    shift = z - radial / (1 + sight_z)
    return x + sight_x * shift, y + sight_y * shift, sight_z * z - radial


@jit_helper
def axes_to_euler(x_axis: Vector3, y_axis: Vector3) -> Vector3:
    """Return (pitch, yaw, roll) from estimates of a rotation's first two columns, which need not be orthonormal."""
    x_axis, y_axis = _normalize(*x_axis), _normalize(*y_axis)
    z_axis = _normalize(*_cross_product(x_axis, y_axis))
    x_axis = _cross_product(y_axis, z_axis)
    pitch_deg, yaw_deg = axis_to_angles(*z_axis)
    # Roll is measured after undoing pitch, which keeps the three angles consistent near gimbal lock (profile).
    cos, sin = math.cos(math.radians(pitch_deg)), math.sin(math.radians(pitch_deg))
    roll = math.atan2(cos * x_axis[1] - sin * x_axis[2], cos * y_axis[1] - sin * y_axis[2])
    return pitch_deg, yaw_deg, math.degrees(roll)


@jit_helper
def angles_to_axis(pitch_deg: float, yaw_deg: float) -> Vector3:
    """Return the z axis of a head or an eye at these angles: the unit vector opposite to the direction it faces."""
    return euler_to_axes(pitch_deg, yaw_deg, 0.0)[2]


@jit_helper
def axis_to_angles(x: float, y: float, z: float) -> tuple[float, float]:
    """Return the pitch and yaw in degrees of the z axis (`x`, `y`, `z`). The inverse of `angles_to_axis`."""
    pitch = math.atan2(y, abs(z))  # a visible face never points away from the camera
    return math.degrees(pitch), math.degrees(math.atan2(x, math.hypot(y, z)))


@jit_helper
def _normalize(x: float, y: float, z: float) -> Vector3:
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@jit_helper
def _cross_product(a: Vector3, b: Vector3) -> Vector3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]

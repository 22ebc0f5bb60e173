"""Head rotation as OpenFace and opentrack define it."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mvface.geometry.rotation import compute_openface_angles_rad, compute_opentrack_angles_deg

ANGLES = st.tuples(st.floats(-50, 50), st.floats(-90, 90), st.floats(-180, 180))
POSITIONS = st.tuples(st.floats(-300, 300), st.floats(-200, 200), st.floats(400, 2000))


def compose_rotations(axis_names, angles_deg):
    vectors = [
        np.radians(angle) * np.eye(3)["XYZ".index(name)] for name, angle in zip(axis_names, angles_deg, strict=True)
    ]
    return np.linalg.multi_dot([cv2.Rodrigues(vector)[0] for vector in vectors])


def compute_expected_matrix(angles_deg, position):
    pitch, yaw, roll = angles_deg
    x, y, z = position
    azimuth, inclination = np.degrees((np.arctan2(y, x), np.arctan2(np.hypot(x, y), z)))
    return compose_rotations("ZYZXYZ", (azimuth, inclination, -azimuth, -pitch, yaw, roll))


@given(ANGLES, POSITIONS)
@example((20, 90, 30), (0, 0, 600))
def test_openface_angles_compose_in_xyz_order(angles_deg, position):
    angles_rad = compute_openface_angles_rad(angles_deg, position)
    expected = compute_expected_matrix(angles_deg, position)
    assert compose_rotations("XYZ", np.degrees(angles_rad)) == pytest.approx(expected, abs=1e-6)
    assert abs(angles_rad[1]) <= np.pi / 2


@given(ANGLES, POSITIONS)
def test_opentrack_angles_compose_as_yaw_then_pitch_then_roll(angles_deg, position):
    yaw, pitch, roll = compute_opentrack_angles_deg(angles_deg, position)
    # The axes of opentrack's own face tracker: toward the camera, up, and toward the image's left.
    basis = np.array([(0, 0, -1), (0, -1, 0), (-1, 0, 0)])
    expected = basis @ compute_expected_matrix(angles_deg, position) @ basis.T
    assert compose_rotations("YZX", (-yaw, pitch, -roll)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("position", "yaw", "pitch"), [((100, 0, 600), 9.462, 0), ((0, 100, 600), 0, 9.462)])
def test_off_center_head_that_faces_the_lens_is_turned(position, yaw, pitch):
    assert compute_opentrack_angles_deg((0, 0, 0), position) == pytest.approx((yaw, pitch, 0), abs=1e-3)
    assert np.degrees(compute_openface_angles_rad((0, 0, 0), position)) == pytest.approx((-pitch, yaw, 0), abs=1e-3)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.geometry.rotation import euler_to_matrix
from mvface.training.geometry.transforms import matrix_to_euler


@given(st.floats(-85, 85), st.floats(-85, 85), st.floats(-179, 179))
def test_euler_angles_round_trip_through_orthonormal_matrix(pitch, yaw, roll):
    rotation = euler_to_matrix((pitch, yaw, roll))
    assert rotation @ rotation.T == pytest.approx(np.eye(3))
    assert matrix_to_euler(rotation) == pytest.approx((pitch, yaw, roll), abs=1e-6)


def test_positive_angles_are_up_image_left_and_clockwise():
    forward, right = (0, 0, -1), (1, 0, 0)
    assert euler_to_matrix((90, 0, 0)) @ forward == pytest.approx((0, -1, 0))
    assert euler_to_matrix((0, 90, 0)) @ forward == pytest.approx((-1, 0, 0))
    assert euler_to_matrix((0, 0, 90)) @ right == pytest.approx((0, 1, 0))

import numpy as np
import pytest

from mvface.geometry.landmarks import CHIN, JAW
from mvface.geometry.rotation import euler_to_matrix
from mvface.training.geometry.head_geometry import impute_hidden_landmarks, move_jaw_to_silhouette
from mvface.training.geometry.transforms import flip_depth_axis


@pytest.fixture(scope="module")
def landmarks_3d(models):
    x, y = 100 * models.shape.mean.T.astype(float)
    return np.c_[x, y, -0.02 * x**2]


def test_move_jaw_to_silhouette_moves_only_far_jaw_outward(landmarks_3d):
    rotated = landmarks_3d @ flip_depth_axis(euler_to_matrix((0, -40, 0))).T  # faces the image's right
    displacements = move_jaw_to_silhouette(rotated) - rotated
    assert np.all(displacements[CHIN + 2 : len(JAW), 0] > 1)
    assert np.abs(displacements[: CHIN + 1]).max() < 1e-6
    assert not displacements[len(JAW) :].any()


def test_impute_hidden_landmarks_follows_labeled_neighbors(landmarks_3d):
    labeled = np.arange(68) % 5 > 0
    expected = landmarks_3d[:, :2] + (3, -2)
    points = np.where(labeled[:, None], expected, np.nan)
    assert impute_hidden_landmarks(points, labeled, landmarks_3d) == pytest.approx(expected, abs=0.3)

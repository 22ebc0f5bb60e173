from types import SimpleNamespace

import numpy as np
import pytest

from mvface.training.evaluation.nme import compute_box_nme, compute_interocular_nme

OFFSET_OF_5_PX = np.array([3, 4])


def test_interocular_nme_is_normalized_by_outer_eye_corner_distance():
    label_points = np.zeros((68, 2))
    label_points[45] = 50, 0
    assert compute_interocular_nme(label_points + OFFSET_OF_5_PX, label_points) == pytest.approx(10)


def test_box_nme_is_normalized_by_3d_box_size_and_ignores_unlabeled_points():
    points_3d = np.zeros((68, 3))
    points_3d[0] = 50, 200, 999
    face = SimpleNamespace(points=np.zeros((68, 2)), points_3d=points_3d, labeled=np.arange(68) > 0)
    predicted_points = face.points + OFFSET_OF_5_PX
    predicted_points[0] = 1000
    assert compute_box_nme(predicted_points, face) == pytest.approx(5)


def test_box_nme_rejects_a_face_without_3d_labels():
    with pytest.raises(ValueError, match="requires 3D landmark labels"):
        compute_box_nme(np.zeros((68, 2)), SimpleNamespace(path="face.png", points_3d=None))

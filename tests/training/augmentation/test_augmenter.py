from dataclasses import replace

import numpy as np
import pytest
from support import compute_mean_distance

import mvface
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.mesh_warp import build_mesh
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.datasets.training_set import TrainingData
from mvface.training.geometry.transforms import flip_depth_axis, matrix_to_euler


@pytest.fixture(scope="module")
def data(synthetic_dataset):
    return TrainingData(synthetic_dataset)


@pytest.fixture(scope="module")
def depth_regressor(data):
    return DepthRegressor(data.faces)


@pytest.fixture(scope="module")
def augmenter(data, depth_regressor):
    return Augmenter(data.faces, depth_regressor, NegativeSampler(data.backgrounds, []))


def test_sample_face_keeps_labels_aligned_with_image(augmenter):
    rng = np.random.default_rng(0)
    errors = []
    for _ in range(40):
        sample = augmenter.sample_face(rng)
        (face,) = mvface.fit(sample.image, (*sample.points.min(axis=0), *sample.points.max(axis=0)))
        errors.append(compute_mean_distance(face.landmarks, sample.points) / np.ptp(sample.points, axis=0).max())
    assert np.median(errors) < 0.025


def test_sample_negative_has_no_labels(augmenter):
    sample = augmenter.sample_negative(np.random.default_rng(0))
    assert not sample.labeled.any()


def test_head_mesh_uses_public_angle_signs(data, depth_regressor):
    face = data.faces[0]  # frontal
    mesh = build_mesh(face.points, face.labeled, depth_regressor.predict_landmarks_3d(face.points))
    rotation = mesh.apply_pose(yaw_deg=25, pitch_deg=0, eye_closures=(0, 0)).rotation
    assert matrix_to_euler(flip_depth_axis(rotation))[1] == pytest.approx(25, abs=3)
    assert replace(mesh, landmarks_3d=mesh.landmarks_3d @ rotation.T).yaw_deg - mesh.yaw_deg == pytest.approx(25, abs=3)
    rotation = mesh.apply_pose(yaw_deg=0, pitch_deg=15, eye_closures=(0, 0)).rotation
    assert matrix_to_euler(flip_depth_axis(rotation))[0] == pytest.approx(15, abs=3)

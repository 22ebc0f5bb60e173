from dataclasses import replace

import numpy as np
import pytest
from support import compute_mean_distance

import mvface
from mvface.geometry.landmarks import EYES, LIPS, LOWER_INNER_LIP
from mvface.training.augmentation.animal_faces import draw_animal_face
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.drawing import ProjectedHead, sample_intensities
from mvface.training.augmentation.head_coverings import add_head_covering
from mvface.training.augmentation.mesh_warp import build_mesh
from mvface.training.augmentation.mouth_objects import add_mouth_object
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.datasets.training_set import TrainingData
from mvface.training.geometry.head_geometry import compute_head_axes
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


@pytest.fixture(scope="module")
def frontal_head(data, depth_regressor):
    points_3d = depth_regressor.predict_landmarks_3d(data.faces[0].points)
    scale = 60 / np.linalg.norm(points_3d[36] - points_3d[45])
    affine = np.c_[scale * np.eye(2), 100 - scale * points_3d[:, :2].mean(axis=0)]
    return ProjectedHead(points_3d, compute_head_axes(points_3d), affine)


def compute_coverage(head, draw):
    """Return the fraction of 40 draws that cover each landmark, and check that uncovered pixels are unchanged."""
    rng, opacities = np.random.default_rng(0), []
    for _ in range(40):
        image = np.full((200, 200), 120, np.uint8)
        opacity = draw(image, rng)
        assert (image[opacity == 0] == 120).all() and (image != 120).any()
        opacities.append(sample_intensities(opacity, head.points))
    return (np.array(opacities) > 0.5).mean(axis=0)


def test_head_covering_leaves_the_eyes_and_usually_hides_the_mouth(frontal_head, augmenter):
    coverage = compute_coverage(
        frontal_head, lambda image, rng: add_head_covering(image, frontal_head, augmenter.negative_sampler, rng)
    )
    assert coverage[EYES].max() < 0.1 and 0.5 < coverage[LIPS].min() < 1


def test_mouth_object_covers_the_lower_lip_and_not_the_eyes(frontal_head):
    coverage = compute_coverage(frontal_head, lambda image, rng: add_mouth_object(image, frontal_head, rng))
    assert coverage[LOWER_INNER_LIP] > 0.5 and coverage[EYES].max() < 0.1


def test_animal_face_has_dark_eyes_on_the_landmarks_of_a_face(frontal_head):
    rng, images = np.random.default_rng(0), np.full((20, 200, 200), 120, np.uint8)
    for image in images:
        draw_animal_face(image, frontal_head.points, rng)
    eye_centers = frontal_head.points[EYES].reshape(2, 6, 2).mean(axis=1)
    mean_image = images.mean(axis=0)
    assert (
        sample_intensities(mean_image, eye_centers).max()
        < 0.8 * sample_intensities(mean_image, eye_centers.mean(axis=0)[None])[0]
    )

import cv2
import numpy as np
import pytest
from support import compute_mean_distance, shift_image

import mvface
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import MIRROR_INDICES
from mvface.geometry.rotation import euler_to_matrix
from mvface.training.augmentation.expressions import sample_yawn
from mvface.training.geometry.head_geometry import compute_head_axes

FACING_LEFT_FRAME, FACING_UP_FRAME, FACING_DOWN_FRAME = 51, 144, 189


def test_pose_signs(demo_images):
    image = demo_images[FACING_LEFT_FRAME]
    (left,), (right,) = mvface.fit(image), mvface.fit(image[:, ::-1])
    assert left.pose.yaw > 15 and right.pose.yaw < -15
    assert (left.region, right.region) == (1, 3)
    assert compute_mean_distance((639, 0) + right.landmarks[MIRROR_INDICES] * (-1, 1), left.landmarks) < 4
    up, level, down = (mvface.fit(demo_images[index])[0].pose for index in (FACING_UP_FRAME, 0, FACING_DOWN_FRAME))
    assert up.pitch > level.pitch + 10 > down.pitch + 20
    clockwise = cv2.warpAffine(demo_images[0], cv2.getRotationMatrix2D((320, 240), -20, 1), (640, 480))
    assert mvface.fit(clockwise)[0].pose.roll == pytest.approx(level.roll + 20, abs=3)


def test_position_follows_pinhole_model(demo_images, portrait):
    (face,) = mvface.fit(portrait, focal_px=1000)
    eye_distance_px = np.linalg.norm(face.landmarks[36] - face.landmarks[45])
    assert face.position_mm.z == pytest.approx(1000 * 90 / eye_distance_px, rel=0.12)
    (shifted,) = mvface.fit(shift_image(portrait, 100, 50), focal_px=1000)
    expected_mm = np.array([100, 50, 0]) * face.position_mm.z / 1000
    assert np.subtract(shifted.position_mm, face.position_mm) == pytest.approx(expected_mm, abs=8)
    assert mvface.fit(portrait)[0].position_mm.z == pytest.approx(0.512 * face.position_mm.z, rel=0.005)
    (rotated,) = mvface.fit(demo_images[FACING_LEFT_FRAME], focal_px=1000)
    assert rotated.position_mm.z == pytest.approx(face.position_mm.z, rel=0.07)


def test_mirroring_negates_yaw_roll_and_x(demo_images):
    image = cv2.warpAffine(demo_images[FACING_LEFT_FRAME], cv2.getRotationMatrix2D((320, 500), -12, 1), (640, 480))
    (face,), (mirrored,) = mvface.fit(image), mvface.fit(image[:, ::-1])
    assert mirrored.pose == pytest.approx(np.multiply(face.pose, (1, -1, -1)), abs=3)
    assert mirrored.position_mm.x == pytest.approx(-face.position_mm.x, abs=5) and face.position_mm.x > 20


@pytest.mark.parametrize("turn_deg", [(0, 35), (0, -35), (22, 0)])
def test_turning_the_camera_changes_neither_distance_nor_pose_nor_3d_size(portrait, turn_deg):
    source, target = (np.array([[530, 0, x], [0, 530, y], [0, 0, 1]]) for x, y in ((319.5, 239.5), (699.5, 449.5)))
    centered, turned = (
        mvface.fit(cv2.warpPerspective(portrait, target @ rotation @ np.linalg.inv(source), (1400, 900)), focal_px=530)[
            0
        ]
        for rotation in (np.eye(3), euler_to_matrix((*turn_deg, 0)))
    )
    assert np.linalg.norm(turned.position_mm) == pytest.approx(np.linalg.norm(centered.position_mm), rel=0.03)
    assert turned.pose == pytest.approx(centered.pose, abs=3)
    assert turned.landmarks_3d.var(axis=0).sum() == pytest.approx(centered.landmarks_3d.var(axis=0).sum(), rel=0.06)


@pytest.mark.parametrize("added_gap", [0.2, 0.4])
def test_opening_the_mouth_does_not_change_the_distance(models, portrait, added_gap):
    fit, intrinsics = (
        models.aligner.initialize_fit(portrait, mvface.fit(portrait)[0].box),
        CameraIntrinsics(900, 320, 240),
    )
    points_3d = models.landmarks_3d.predict_orthographic_points(fit.points)
    displacements = sample_yawn(points_3d, compute_head_axes(points_3d), added_gap, np.random.default_rng(0))
    yawn = fit.replace_params(models.shape, models.shape.project_points(fit.points + displacements[:, :2]))
    closed_mm, open_mm = (models.pose.estimate_pose(each, intrinsics)[1].z for each in (fit, yawn))
    assert open_mm == pytest.approx(closed_mm, rel=0.03)

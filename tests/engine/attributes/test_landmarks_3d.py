import cv2
import numpy as np
import pytest
from support import FORMAT1_DIRECTORY, shift_image, track_images

import mvface
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import JAW, NOSE_TIP, OUTER_EYE_CORNERS, mirror_points
from mvface.geometry.rotation import compute_openface_angles_rad

INNER_LANDMARKS = slice(len(JAW), None)
TURNED_FRAME_INDEX = 51


def assert_consistent_geometry(face, image, focal_px=None):
    focal_px, *center = CameraIntrinsics.from_image(image, focal_px)
    points = face.landmarks_3d
    assert (points.shape, points.dtype) == ((68, 3), np.float32)
    projected = focal_px * points[:, :2] / points[:, 2:] + center
    assert projected[INNER_LANDMARKS] == pytest.approx(face.landmarks[INNER_LANDMARKS], abs=0.01)
    assert points.mean(axis=0) == pytest.approx(face.position_mm, abs=3)
    assert np.linalg.norm(np.subtract(*points[OUTER_EYE_CORNERS])) == pytest.approx(90, rel=0.1)


@pytest.mark.parametrize("frame_index", [0, TURNED_FRAME_INDEX])
@pytest.mark.parametrize(("roll_deg", "shift_px", "focal_px"), [(0, 0, None), (35, 0, 900), (-10, 170, None)])
def test_landmarks_match_image_points_position_and_scale(demo_images, frame_index, roll_deg, shift_px, focal_px):
    image = cv2.warpAffine(demo_images[frame_index], cv2.getRotationMatrix2D((320, 210), roll_deg, 1), (640, 480))
    image = shift_image(image, shift_px)
    (face,) = mvface.fit(image, focal_px=focal_px)
    assert_consistent_geometry(face, image, focal_px)


def test_landmarks_follow_the_smoothed_points(demo_images):
    (face,) = track_images(demo_images[40:52])[-1]
    assert np.abs(face.landmarks - face.raw_landmarks).max() > 0.05
    assert_consistent_geometry(face, demo_images[0])


def test_nose_is_nearer_than_the_ears(portrait):
    depths_mm = mvface.fit(portrait)[0].landmarks_3d[:, 2]
    assert 70 < depths_mm[[JAW[0], JAW[-1]]].mean() - depths_mm[NOSE_TIP] < 120


@pytest.mark.parametrize("shift_px", [-150, 0, 200])
def test_landmarks_have_the_rotation_of_the_pose_in_camera_axes(demo_images, shift_px):
    (face,) = mvface.fit(shift_image(demo_images[TURNED_FRAME_INDEX], shift_px))
    x, _, z = face.landmarks_3d[JAW[-1]] - face.landmarks_3d[JAW[0]]
    _, expected_yaw_rad, _ = compute_openface_angles_rad(face.pose, face.position_mm)
    assert np.arctan2(-z, x) == pytest.approx(expected_yaw_rad, abs=np.radians(4))


def test_mirrored_points_give_mirrored_landmarks(models, demo_images):
    image = demo_images[TURNED_FRAME_INDEX]
    (face,) = mvface.fit(image)
    points, intrinsics = mirror_points(face.landmarks, image.shape[1]), CameraIntrinsics.from_image(image, None)
    mirrored = models.landmarks_3d.estimate_landmarks_3d(points, face.position_mm.z, intrinsics)
    assert mirror_points(mirrored) == pytest.approx(face.landmarks_3d, abs=0.05)


def test_format_1_directory_gives_none(portrait):
    (face,) = mvface.fit(portrait, models=FORMAT1_DIRECTORY / "models")
    assert face.landmarks_3d is None and face.action_units is None

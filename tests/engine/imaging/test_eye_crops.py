import cv2
import numpy as np
import pytest

from mvface.attributes.eye_network import EYE_CROPPER
from mvface.geometry.shape_model import to_image_frame
from mvface.imaging.eye_crops import get_eye_center
from mvface.imaging.face_roi import FaceRoi

MM_PER_UNIT = 160.0


@pytest.mark.parametrize("face_width_px", [130, 300, 700])
@pytest.mark.parametrize("roll_rad", [0, 0.5, 3])
def test_crops_are_centered_upright_and_mirrored(models, face_width_px, roll_rad):
    params = np.array([face_width_px * np.cos(roll_rad), face_width_px * np.sin(roll_rad), 400, 400], np.float32)
    points, image = models.shape.mean, np.zeros((800, 800), np.uint8)
    for eye, outward in enumerate((-1, 1)):  # a disk 5 mm toward the temple and 2.5 mm down
        center = get_eye_center(points, eye) + np.array([[5 * outward, 2.5]]) / MM_PER_UNIT
        center_px = np.rint(16 * to_image_frame(params, center.astype(np.float32))[0]).astype(int).tolist()
        cv2.circle(image, center_px, face_width_px // 2, 255, cv2.FILLED, cv2.LINE_AA, shift=4)
    crops = np.empty((2, *EYE_CROPPER.shape), np.float32)
    EYE_CROPPER.crop_eyes(image, FaceRoi(image, params, 1.0), params, points, MM_PER_UNIT, crops)
    for crop in crops:
        centroid = (np.indices(crop.shape) * crop).sum(axis=(1, 2)) / crop.sum()
        assert centroid == pytest.approx((11.5 + 2, 15.5 - 4), abs=0.2)

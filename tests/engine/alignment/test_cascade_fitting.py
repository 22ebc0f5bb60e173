import math

import cv2
import numpy as np
import pytest
import skimage.data
from support import compute_mean_distance

import mvface
from mvface.alignment.cascade import INITIAL_ROI_RADIUS_RATIO, fit_from_box
from mvface.geometry.landmarks import MIRROR_INDICES
from mvface.imaging.face_roi import FaceRoi


@pytest.fixture(scope="module")
def face(portrait):
    return mvface.fit(portrait)[0]


def test_stages_converge_from_a_displaced_box(models, portrait, face):
    params = models.shape.initialize_from_box(tuple(np.add(face.box, (20, -15, 20, -15)).tolist()))
    roi, errors_px = FaceRoi(portrait, params, INITIAL_ROI_RADIUS_RATIO), []
    for stage in models.stages:
        fit = stage.refine_face(models.shape, roi, params)
        params = fit.params
        errors_px.append(compute_mean_distance(fit.points, face.landmarks))
    assert errors_px[-1] < 1.5 and errors_px[-1] < errors_px[0] < 12


def test_mirrored_image_gives_the_mirrored_fit(models, portrait, face):
    (x0, y0, x1, y1), max_x = face.box, portrait.shape[1] - 1
    fit = fit_from_box(models.stages, models.shape, portrait[:, ::-1], (max_x - x1, y0, max_x - x0, y1))
    assert compute_mean_distance(fit.points[MIRROR_INDICES] * (-1, 1) + (max_x, 0), face.landmarks) < 1


def test_initial_roll_allows_a_steeply_rolled_face(models, portrait, face):
    affine = cv2.getRotationMatrix2D(np.reshape(face.box, (2, 2)).mean(axis=0), -100, 1)
    image = cv2.warpAffine(portrait, affine, portrait.shape[1::-1])
    fit = fit_from_box(models.stages, models.shape, image, face.box, math.radians(100))
    assert compute_mean_distance(fit.points, cv2.transform(face.landmarks[None], affine)[0]) < 2


def test_early_exit_applies_only_below_its_threshold(models, portrait, face):
    def fit_points(image, stages, threshold):
        return fit_from_box(stages, models.shape, image, face.box, 0, threshold).points

    assert np.array_equal(fit_points(portrait, models.stages, 0.3), fit_points(portrait, models.stages, 0))
    texture = skimage.data.brick()
    assert not np.array_equal(fit_points(texture, models.stages, 0.3), fit_points(texture, models.stages, 0))

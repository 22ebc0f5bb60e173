import dataclasses

import numpy as np
from support import compute_mean_distance

import mvface
from mvface.geometry.pose_regions import FRONT
from mvface.imaging.face_roi import FaceRoi


def fit_params(models, image):
    return models.aligner.initialize_fit(image, mvface.fit(image)[0].box).params


def test_search_corrects_perturbed_similarity_transform(models, portrait):
    shape, expected = models.shape, fit_params(models, portrait)
    start = expected + np.float32([6, -8, 18, -14] + [0] * (len(expected) - 4))
    result = models.clm.search_level(models.clm.levels[0], FaceRoi(portrait, start, 1.2), start)
    assert compute_mean_distance(shape.get_image_points(result.params), shape.get_image_points(expected)) < 5


def test_search_switches_region_within_an_iteration(models, demo_images):
    """Started in the left region on a nearly frontal head, the result must depend on the front region's forests."""
    image, forests = demo_images[33], models.clm.levels[0]
    params, yaw_axis = fit_params(models, image), models.regions.axes[0]
    params[4 : 4 + len(yaw_axis)] += (-1.02 - models.regions.get_position(params)[0]) * yaw_axis / (yaw_axis @ yaw_axis)
    no_front = dataclasses.replace(forests, leaves=forests.leaves * (np.arange(5) != FRONT).reshape(5, 1, 1, 1, 1))
    roi = FaceRoi(image, params, 1.2)
    with_front, without_front = (models.clm.search_level(level, roi, params).params for level in (forests, no_front))
    assert models.regions.get_position(with_front)[0] > -1
    assert not np.allclose(with_front, without_front, atol=1e-3)

from dataclasses import replace

import numpy as np
import pytest
from support import compute_mean_distance, shift_image

import mvface
from mvface.alignment.cascade import TRACKING_ROI_RADIUS_RATIO
from mvface.alignment.clm.search import SearchResult
from mvface.imaging.face_roi import FaceRoi

METHODS = ["hybrid", "clm", "smr"]


class BiasedClm:
    """A CLM whose every search moves the face `offset_px` to the right."""

    def __init__(self, clm, offset_px):
        self.levels, self.coarse_level, self.offset_px = clm.levels, clm.coarse_level, offset_px

    def search_level(self, forests, roi, params, *_):
        return SearchResult(params + self.offset_px * np.eye(len(params), dtype=np.float32)[2], 0.0)


@pytest.fixture(scope="module")
def fit(models, portrait):
    return models.aligner.initialize_fit(portrait, mvface.fit(portrait)[0].box)


def refine_fits(aligner, images, previous, method):
    estimates = [(FaceRoi(image, previous.params, TRACKING_ROI_RADIUS_RATIO), previous.params) for image in images]
    return aligner.refine_fits(estimates, [previous] * len(images), method)


@pytest.mark.parametrize("method", METHODS)
def test_batch_recovers_each_displacement_as_a_single_fit_does(models, portrait, fit, method):
    shifts_px = [(0, 0), (14, 0), (-3, 2), (-8, 10)]
    images = [shift_image(portrait, *shift_px) for shift_px in shifts_px]
    fits = refine_fits(models.aligner, images, fit, method)
    for image, refined, shift_px in zip(images, fits, shifts_px, strict=True):
        assert refined.confidence > 0.9 and compute_mean_distance(refined.points, fit.points + shift_px) < 4
        (single,) = refine_fits(models.aligner, [image], fit, method)
        assert compute_mean_distance(single.points, refined.points) < 0.05


@pytest.mark.parametrize("method", METHODS)
def test_clm_decides_the_position_even_of_a_still_face_unless_method_is_smr(models, portrait, fit, method):
    aligner = replace(models.aligner, clm=BiasedClm(models.clm, 100))
    (refined,) = refine_fits(aligner, [portrait], fit, method)
    assert (compute_mean_distance(refined.points, fit.points) > 10) == (method != "smr")


def test_clm_fit_that_drifts_is_replaced_by_the_last_stage(models, portrait, fit):
    aligner, fits = replace(models.aligner, clm=BiasedClm(models.clm, 2)), [fit]
    for _ in range(20):
        fits += refine_fits(aligner, [portrait], fits[-1], "clm")
    assert 1 < max(compute_mean_distance(refined.points, fit.points) for refined in fits) < 5

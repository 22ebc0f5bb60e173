"""Calls the kernels with degenerate images and shapes. test_jit.py runs it under numba's bounds checking."""

import numpy as np

from mvface.alignment.cascade import run_stages
from mvface.detection.score_map import IncrementalScoreMap
from mvface.imaging.face_roi import FaceRoi
from mvface.model_bundle import load_models
from mvface.rendering.rasterizer import draw_mask, draw_strokes
from mvface.tracking.appearance import compute_descriptor
from mvface.tracking.config import DEFAULT_CONFIG
from mvface.tracking.face_estimator import FaceEstimator, FaceState

models, rng = load_models(), np.random.default_rng(0)
np.seterr(all="ignore")
for _ in range(300):
    image = rng.integers(0, 256, (*rng.choice([1, 2, 9, 200], 2), rng.choice([1, 3, 4])), np.uint8)
    image = image[:, :: rng.choice([-1, 1])]
    params = models.shape.initialize_from_box((20, 20, *[rng.choice([120, 300, 900])] * 2))
    roi = FaceRoi(image, params, 1.0, skip_rows=rng.random() < 0.5)
    extreme_values = rng.choice([np.nan, np.inf, -1e30, 0, 4, -900], 3)
    params[rng.integers(len(params) if rng.random() < 0.5 else 8, size=3)] = extreme_values
    fit = run_stages(models.stages, models.shape, [(roi, params)])[0].replace_params(models.shape, params)
    compute_descriptor(fit)
    FaceEstimator(models).estimate_faces([fit], [FaceState(0)], image, DEFAULT_CONFIG)
    draw_strokes(image[..., 0], np.resize(params, (12, 7)), 0, 1.0)
    draw_mask(image[..., 0], np.ones((12, 30), np.uint8), *map(int, np.nan_to_num(params[:2]).clip(-40, 210)), 9.0)
    if min(image.shape[:2]) >= 9:
        score_map = IncrementalScoreMap()
        for gray in (image[..., 0], image[::-1, :, 0]):
            score_map.update_scores(models.detector.network, gray)
    for forests in models.clm.levels:
        models.clm.search_level(forests, roi, params)

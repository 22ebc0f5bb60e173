"""Alignment as the SMR and MV-CLM papers publish it, for a model directory that holds one baseline method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvface.alignment.cascade import INITIAL_ROI_RADIUS_RATIO, Fit, InitialEstimate, Stage
from mvface.alignment.clm.search import ConstrainedLocalModel, SearchOptions, SearchResult
from mvface.geometry.landmarks import EYES, Box, compute_bounding_box
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel
from mvface.imaging.face_roi import FaceRoi

BASELINE_SEARCH_OPTIONS = SearchOptions(
    max_iterations=5, convergence_ratio=0.0, use_vote_covariance=False, shape_damping=0.0
)

# The front, and a position well inside each of the other four regions.
_INITIAL_REGION_POSITIONS = np.array([(0, 0), (-2.5, 0), (2.5, 0), (0, -1.7), (0, 1.7)])


def search_levels(clm: ConstrainedLocalModel, roi: FaceRoi, params: np.ndarray) -> SearchResult:
    """Search every level of `clm`, from coarse to fine, starting from `params`."""
    for forests in clm.levels:
        result = clm.search_level(forests, roi, params)
        params = result.params
    return result


def search_with_multistart(clm: ConstrainedLocalModel, roi: FaceRoi, params: np.ndarray) -> SearchResult:
    """Search from five head poses that share the eye position of `params`, and return the strongest response."""
    shape, axes = clm.shape, clm.regions.axes
    mode_count = axes.shape[1]
    # The most probable mode weights under the shape prior, given each region position.
    covariance = axes * shape.mode_std[:mode_count] ** 2
    mode_weights = _INITIAL_REGION_POSITIONS @ np.linalg.solve(covariance @ axes.T, covariance)
    results = []
    for weights in mode_weights:
        start = params.copy()
        start[SIMILARITY_PARAM_COUNT : SIMILARITY_PARAM_COUNT + mode_count] = weights
        eye_offsets = (shape.get_image_points(params) - shape.get_image_points(start))[EYES]
        start[2:SIMILARITY_PARAM_COUNT] += eye_offsets.mean(axis=0)
        results.append(search_levels(clm, roi, start))
    return max(results, key=lambda result: result.response_score)


@dataclass(frozen=True)
class BaselineAligner:
    """An `Aligner` that runs either a published cascade or a published CLM, whatever the tracking method.

    Attributes:
        shape: The baseline's shape model.
        stages: Its cascade; empty for a CLM baseline.
        clm: Its CLM; without levels for a cascade baseline.
        scoring_shape: The shape model of `scoring_stage`.
        scoring_stage: Supplies the confidences, because neither paper defines a face/non-face score.
    """

    shape: ShapeModel
    stages: tuple[Stage, ...]
    clm: ConstrainedLocalModel
    scoring_shape: ShapeModel
    scoring_stage: Stage

    def initialize_fit(
        self, image: np.ndarray, box: Box, roll_rad: float = 0.0, early_exit_threshold: float = 0.0
    ) -> Fit:
        params = self.shape.initialize_from_box(box, roll_rad)
        roi = FaceRoi(image, params, INITIAL_ROI_RADIUS_RATIO)
        if self.clm.levels:
            return self._score_params(roi, search_with_multistart(self.clm, roi, params).params)
        return self._score_params(roi, self._run_cascade(roi, params))

    def refine_fits(self, estimates: Sequence[InitialEstimate], previous: Sequence[Fit], method: str) -> list[Fit]:
        return [self._score_params(roi, self._refine_params(roi, params)) for roi, params in estimates]

    def is_cascade_method(self, method: str) -> bool:
        return False

    def _refine_params(self, roi: FaceRoi, params: np.ndarray) -> np.ndarray:
        """A CLM continues from the predicted shape. A cascade restarts from the mean shape in its box."""
        if self.clm.levels:
            return search_levels(self.clm, roi, params).params
        box = compute_bounding_box(self.shape.get_image_points(params))
        return self._run_cascade(roi, self.shape.initialize_from_box(box))

    def _run_cascade(self, roi: FaceRoi, params: np.ndarray) -> np.ndarray:
        for stage in self.stages:
            params = stage.predict_params(self.shape, roi, params)
        return params

    def _score_params(self, roi: FaceRoi, params: np.ndarray) -> Fit:
        scoring_params = self.scoring_shape.project_points(self.shape.get_image_points(params))
        scored = self.scoring_stage.refine_face(self.scoring_shape, roi, scoring_params)
        return scored.replace_params(self.shape, params)

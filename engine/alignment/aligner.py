"""The interface between tracking and alignment, and its production implementation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mvface.alignment.cascade import FINE_STAGE_COUNT, Fit, InitialEstimate, Stage, fit_from_box, run_stages
from mvface.alignment.clm.search import ALL_LANDMARKS, ConstrainedLocalModel
from mvface.alignment.method import Method
from mvface.geometry.landmarks import Box
from mvface.geometry.shape_model import (
    SIMILARITY_PARAM_COUNT,
    ShapeModel,
    compute_max_displacement,
    compute_rigid_displacement,
    get_face_width_px,
)
from mvface.imaging.face_roi import FaceRoi

# When the cascade refines the result, these 28 landmarks locate the face as well as all 68 do.
_HYBRID_LANDMARKS = np.r_[0:17:2, 17:22:2, 22:27:2, 27, 30, 31:36:2, 36:48:3, 48:60:3]
# These are in face widths.
_MIN_COARSE_DISPLACEMENT = 0.03
_SECOND_PASS_DISPLACEMENT = 0.025
_MAX_CLM_DRIFT = 0.022


class Aligner(Protocol):
    """Fits the shape model to faces. A model bundle selects one when it is loaded."""

    def initialize_fit(
        self, image: np.ndarray, box: Box, roll_rad: float = 0.0, early_exit_threshold: float = 0.0
    ) -> Fit:
        """Fit the face in `box`, starting at `roll_rad`. Work may stop at a confidence below `early_exit_threshold`."""

    def refine_fits(self, estimates: Sequence[InitialEstimate], previous: Sequence[Fit], method: str) -> list[Fit]:
        """Fit tracked faces from their predicted `estimates`. `previous` holds their fits in the last frame."""

    def is_cascade_method(self, method: str) -> bool:
        """Return whether `method` tracks with the stages of `initialize_fit`, so that their fits are comparable."""


@dataclass(frozen=True)
class CascadeClmAligner:
    """The production `Aligner`: the SMR cascade initializes a face, and the MV-CLM and the fine stages track it."""

    shape: ShapeModel
    stages: tuple[Stage, ...]
    clm: ConstrainedLocalModel

    def initialize_fit(
        self, image: np.ndarray, box: Box, roll_rad: float = 0.0, early_exit_threshold: float = 0.0
    ) -> Fit:
        return fit_from_box(self.stages, self.shape, image, box, roll_rad, early_exit_threshold)

    def refine_fits(self, estimates: Sequence[InitialEstimate], previous: Sequence[Fit], method: str) -> list[Fit]:
        if method == Method.HYBRID:
            return self._refine_hybrid(estimates, previous)
        if method == Method.CLM:
            return [self._refine_with_clm(roi, params) for roi, params in estimates]
        regularized = [(roi, self.shape.regularize_params(params)) for roi, params in estimates]
        return run_stages(self.stages[-FINE_STAGE_COUNT - 1 :], self.shape, regularized)

    def is_cascade_method(self, method: str) -> bool:
        return method != Method.CLM

    def _search_coarse_level(self, roi: FaceRoi, params: np.ndarray, landmark_indices: np.ndarray) -> np.ndarray | None:
        """Return None after a small displacement, where the prediction is more accurate than the coarse votes."""
        result = self.clm.search_level(self.clm.coarse_level, roi, params, landmark_indices, _MIN_COARSE_DISPLACEMENT)
        return result.params if compute_rigid_displacement(params, result.params) > _MIN_COARSE_DISPLACEMENT else None

    def _refine_with_clm(self, roi: FaceRoi, params: np.ndarray) -> Fit:
        params = params.copy()
        params[SIMILARITY_PARAM_COUNT + self.clm.levels[-1].mode_count :] = 0  # no level updates these modes
        if (coarse_params := self._search_coarse_level(roi, params, ALL_LANDMARKS)) is not None:
            params = coarse_params
        for forests in self.clm.levels[1:]:
            params = self.clm.search_level(forests, roi, params).params
        # CLM responses give no face/non-face score, so the last stage runs for its confidences. They describe its own
        # fit, which is therefore the result if the CLM has drifted away from it.
        stage_fit = self.stages[-1].refine_face(self.shape, roi, params)
        clm_fit = stage_fit.replace_params(self.shape, params)
        drift_px = np.linalg.norm(stage_fit.points - clm_fit.points, axis=1).mean()
        return stage_fit if drift_px > _MAX_CLM_DRIFT * get_face_width_px(params) else clm_fit

    def _refine_hybrid(self, estimates: Sequence[InitialEstimate], previous: Sequence[Fit]) -> list[Fit]:
        """Run the last stage on every face: after the previous stage if it moved, or twice if its shape changed."""
        shape, (fine_stage, last_stage) = self.shape, self.stages[-FINE_STAGE_COUNT:]
        refined, moved_indices = [], []
        for index, (roi, params) in enumerate(estimates):
            if (coarse_params := self._search_coarse_level(roi, params, _HYBRID_LANDMARKS)) is not None:
                params = coarse_params
                moved_indices.append(index)
            refined.append((roi, shape.regularize_params(params)))
        if moved_indices:
            moved_fits = fine_stage.refine_batch(shape, [refined[index] for index in moved_indices])
            for index, fit in zip(moved_indices, moved_fits, strict=True):
                refined[index] = fit.roi, fit.params
        fits = last_stage.refine_batch(shape, refined)

        changed = {}
        for index, fit in enumerate(fits):
            if index not in moved_indices:
                displacement = compute_max_displacement(previous[index].model_points, fit.model_points)
                displacement += compute_rigid_displacement(estimates[index][1], fit.params)
                if displacement >= _SECOND_PASS_DISPLACEMENT:
                    changed[index] = fit.roi, shape.regularize_params(fit.params)
        if changed:
            for index, fit in zip(changed, last_stage.refine_batch(shape, list(changed.values())), strict=True):
                fits[index] = fit
        return fits

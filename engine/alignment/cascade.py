"""Shape model regression (SMR): each stage samples patches at the current landmarks and predicts a parameter update."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mvface.geometry.landmarks import LANDMARK_COUNT, MIRROR_INDICES, Box, mirror_points
from mvface.geometry.shape_model import ShapeArrays, ShapeModel, compose_params, compute_model_points, to_image_frame
from mvface.imaging.face_roi import FaceRoi
from mvface.imaging.patches import DEFAULT_PATCH_LAYOUT, PatchLayout, sample_patches
from mvface.utils.jit import jit_kernel
from mvface.utils.onnx_session import Session, get_binding

FINE_STAGE_COUNT = 2  # the last stages, which are also trained to start from the previous frame's shape
INITIAL_ROI_RADIUS_RATIO = 1.5  # in face widths, when starting from a rough box
TRACKING_ROI_RADIUS_RATIO = 0.85  # in face widths, when starting from the previous frame
_SKIP_COARSE_CONFIDENCE = 0.95  # a coarse stage that reaches this confidence skips the remaining coarse stages

type InitialEstimate = tuple[FaceRoi, np.ndarray]  # a face's pixels, and the params to start from


class Fit(NamedTuple):
    """An aligned face.

    Attributes:
        params: Shape parameters.
        model_points: The landmarks of `params` in the model frame.
        confidence: Probability that this is a correctly aligned face.
        point_confidence: (68,) probability that each landmark is visible and correctly located.
        roi: The pixels that the face was aligned to.
    """

    params: np.ndarray
    model_points: np.ndarray
    confidence: float
    point_confidence: np.ndarray
    roi: FaceRoi

    @property
    def points(self) -> np.ndarray:
        """The landmarks in image pixels."""
        return to_image_frame(self.params, self.model_points)

    def replace_params(self, model: ShapeModel, params: np.ndarray) -> Fit:
        """Return a copy with the shape `params` and the same confidences."""
        return self._replace(params=params, model_points=model.get_model_points(params))


def extract_patches(
    model: ShapeModel, estimates: Sequence[InitialEstimate], width_px: int, layout: PatchLayout
) -> np.ndarray:
    """Return the (landmarks, estimates, values) patches that a stage sees at a face width of `width_px`."""
    patches = layout.allocate_patches(LANDMARK_COUNT, len(estimates))
    _write_patches(model, estimates, width_px, layout, patches)
    return patches


def _write_patches(
    model: ShapeModel, estimates: Sequence[InitialEstimate], width_px: int, layout: PatchLayout, out: np.ndarray
) -> None:
    for index, (roi, params) in enumerate(estimates):
        sample_patches(roi, params, model.get_model_points(params), width_px, layout, out, index)


def build_stage_inputs(
    model: ShapeModel, estimates: Sequence[InitialEstimate], width_px: int, layout: PatchLayout = DEFAULT_PATCH_LAYOUT
) -> dict[str, np.ndarray]:
    """Return a stage's ONNX inputs for `estimates`, by name."""
    return {
        "windows": extract_patches(model, estimates, width_px, layout),
        "params": np.array([params for _, params in estimates]),
    }


@dataclass(frozen=True)
class Stage:
    """One regressor of the cascade.

    Attributes:
        network: Maps patches and params to an update and confidences.
        width_px: The face width at which it samples patches.
        step_size: The cross-validated factor on its update (the paper's gamma).
        layout: The layout of its patches.
    """

    network: Session
    width_px: int
    step_size: float
    layout: PatchLayout = DEFAULT_PATCH_LAYOUT

    def refine_batch(self, model: ShapeModel, estimates: Sequence[InitialEstimate]) -> list[Fit]:
        """Refine all `estimates` in one network call, which reads the weights from memory once."""
        if not estimates:
            return []
        (patches, batch_params), (updates, confidences), run_network = get_binding(self.network, len(estimates))
        _write_patches(model, estimates, self.width_px, self.layout, patches)
        for index, (_, params) in enumerate(estimates):
            batch_params[index] = params
        run_network()
        return [
            Fit(*_decode_outputs(model.arrays, params, updates, confidences, index, self.step_size), roi)
            for index, (roi, params) in enumerate(estimates)
        ]

    def refine_face(self, model: ShapeModel, roi: FaceRoi, params: np.ndarray) -> Fit:
        """Refine one face from `params`."""
        return self.refine_batch(model, [(roi, params)])[0]

    def predict_params(self, model: ShapeModel, roi: FaceRoi, params: np.ndarray) -> np.ndarray:
        """Return only the updated `params`. This also works for a baseline's stage, which has no confidences."""
        inputs = build_stage_inputs(model, [(roi, params)], self.width_px, self.layout)
        (update,) = self.network.run(("update",), {name: inputs[name] for name in self._input_names})
        return compose_params(params, self.step_size * update[0])

    @cached_property
    def _input_names(self) -> list[str]:
        return [node.name for node in self.network.get_inputs()]


@jit_kernel
def _decode_outputs(
    shape: ShapeArrays, params: np.ndarray, updates: np.ndarray, confidences: np.ndarray, index: int, step_size: float
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Return the first four fields of the `Fit` in row `index` of a stage's outputs. `updates` is modified."""
    for i in range(updates.shape[1]):
        updates[index, i] *= np.float32(step_size)
    params = compose_params(params, updates[index])
    return params, compute_model_points(shape, params), confidences[index, 0], confidences[index, 1:].copy()


def run_stages(stages: Sequence[Stage], model: ShapeModel, estimates: Sequence[InitialEstimate]) -> list[Fit]:
    """Run `stages` in order on all `estimates`. The confidences are the last stage's."""
    for stage in stages:
        fits = stage.refine_batch(model, estimates)
        estimates = [(fit.roi, fit.params) for fit in fits]
    return fits


def make_flip_pair(model: ShapeModel, roi: FaceRoi, params: np.ndarray) -> list[InitialEstimate]:
    """Return a face and its mirror image, for test-time augmentation: a stage makes different errors on each."""
    return [(roi, params), (roi.mirror(), model.mirror_params(params))]


def refine_with_flip(stage: Stage, model: ShapeModel, flip_pair: Sequence[InitialEstimate]) -> tuple[Fit, Fit]:
    """Run `stage` once more on the result of `make_flip_pair`. Both fits are returned in the unflipped image."""
    original, flipped = stage.refine_batch(model, [(roi, model.regularize_params(params)) for roi, params in flip_pair])
    unflipped = Fit(
        model.mirror_params(flipped.params),
        mirror_points(flipped.model_points),
        flipped.confidence,
        flipped.point_confidence[MIRROR_INDICES],
        original.roi,
    )
    return original, unflipped


def fit_from_box(
    stages: Sequence[Stage],
    model: ShapeModel,
    image: np.ndarray,
    box: Box,
    roll_rad: float = 0.0,
    early_exit_threshold: float = 0.0,
) -> Fit:
    """Run the cascade from the mean shape in `box`, then average one more pass over the face and its mirror image.

    `roll_rad` is the initial rotation. A coarse stage's fit with a confidence below `early_exit_threshold` is final.
    """
    params = model.initialize_from_box(box, roll_rad)
    roi = FaceRoi(image, params, INITIAL_ROI_RADIUS_RATIO)
    for stage in stages[:-FINE_STAGE_COUNT]:
        fit = stage.refine_face(model, roi, params)
        if fit.confidence < early_exit_threshold:
            return fit
        params = fit.params
        if fit.confidence >= _SKIP_COARSE_CONFIDENCE:
            break
    (fit,) = run_stages(stages[-FINE_STAGE_COUNT:], model, [(roi, params)])
    first, second = refine_with_flip(stages[-1], model, make_flip_pair(model, roi, fit.params))
    return Fit(
        (first.params + second.params) / 2,
        (first.model_points + second.model_points) / 2,
        (first.confidence + second.confidence) / 2,
        (first.point_confidence + second.point_confidence) / 2,
        roi,
    )

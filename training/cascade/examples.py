"""Training examples for cascade stages: initialization, batching and error statistics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mvface.alignment.cascade import INITIAL_ROI_RADIUS_RATIO, Stage, extract_patches
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel, compose_params, get_face_width_px
from mvface.imaging.face_roi import FaceRoi
from mvface.imaging.patches import PatchLayout
from mvface.training.augmentation.samples import Sample
from mvface.training.datasets.box_annotations import SquareBox
from mvface.training.geometry.transforms import compute_update, to_model_frame

# The standard deviation of an initial box's center, relative to its size: from a manual box to the detector's worst.
_MIN_BOX_NOISE = 0.02
_MAX_BOX_NOISE = 0.1
_DETECTED_ROLL_FRACTION = 0.5  # the other boxes are axis-aligned and start at roll 0, as in `fit(image, box)`
_ROLL_NOISE_RATIO = 3.0  # the standard deviation of the detected roll in radians, relative to the box noise
_INLIER_QUANTILE = 0.97


@dataclass(frozen=True)
class Example:
    """A `sample` and its `roi`, with the `ground_truth` params and the `estimate` after the preceding stages."""

    sample: Sample
    roi: FaceRoi
    ground_truth: np.ndarray
    estimate: np.ndarray


class StageBatch(NamedTuple):
    """The inputs and labels of one training step.

    Attributes:
        patches: (landmarks, batch, values) unfolded uint8 patches.
        params: (batch, params) estimates at which the patches were sampled.
        target: (batch, landmarks, 2) labels in the model frame of `params`.
        labeled: (batch, landmarks) mask, all zero for a negative.
        visible: (batch, landmarks) probabilities.
    """

    patches: Tensor
    params: Tensor
    target: Tensor
    labeled: Tensor
    visible: Tensor


def sample_initial_params(
    model: ShapeModel,
    points: np.ndarray,
    rng: np.random.Generator,
    max_box_noise: float = _MAX_BOX_NOISE,
    detected_roll_fraction: float = _DETECTED_ROLL_FRACTION,
) -> np.ndarray:
    """Return the mean shape in the box of `points`, perturbed by a relative noise of up to `max_box_noise`.

    With probability `detected_roll_fraction`, the box is rotated with the face, as the detector's is.
    """
    noise = rng.uniform(_MIN_BOX_NOISE, max_box_noise)
    if detected_roll_fraction and rng.random() < detected_roll_fraction:
        box = SquareBox.from_rolled_points(points, model.mean)
        roll_rad = rng.normal(box.roll_rad, _ROLL_NOISE_RATIO * noise)
    else:
        box, roll_rad = SquareBox.from_points(points), 0.0
    x, y = rng.normal((box.x, box.y), noise * box.size_px)
    size_px = box.size_px * math.exp(rng.normal(0, 1.4 * noise))
    return model.initialize_from_box(SquareBox(x, y, size_px).corners, roll_rad)


def create_example(
    sample: Sample,
    model: ShapeModel,
    rng: np.random.Generator,
    max_box_noise: float = _MAX_BOX_NOISE,
    detected_roll_fraction: float = _DETECTED_ROLL_FRACTION,
) -> Example:
    """Return `sample` as an example whose estimate comes from `sample_initial_params`."""
    ground_truth = model.project_points(sample.points)
    roi = FaceRoi(sample.image, ground_truth, INITIAL_ROI_RADIUS_RATIO)
    estimate = sample_initial_params(model, sample.points, rng, max_box_noise, detected_roll_fraction)
    return Example(sample, roi, ground_truth, estimate)


def refine_examples(examples: list[Example], stages: Sequence[Stage], model: ShapeModel) -> list[Example]:
    """Return `examples` with their estimates refined by `stages`."""
    for stage in stages:  # the outer loop, so that each network stays in the CPU cache
        examples = [
            replace(example, estimate=stage.predict_params(model, example.roi, example.estimate))
            for example in examples
        ]
    return examples


def apply_updates(examples: list[Example], updates: np.ndarray) -> list[Example]:
    """Return `examples` with each estimate composed with its row of `updates`."""
    return [
        replace(example, estimate=compose_params(example.estimate, update))
        for example, update in zip(examples, updates, strict=True)
    ]


def compute_target_updates(examples: list[Example]) -> np.ndarray:
    """Return the update from the estimate to the ground truth for each of `examples`, as rows."""
    return np.array([compute_update(example.estimate, example.ground_truth) for example in examples])


def compute_residual_covariance(examples: list[Example]) -> np.ndarray:
    """Return the covariance of the target updates of `examples`, excluding the outliers of failed fits."""
    residuals = compute_target_updates(examples)
    norms = np.linalg.norm(residuals[:, SIMILARITY_PARAM_COUNT:], axis=1)
    residuals = residuals[norms <= np.quantile(norms, _INLIER_QUANTILE)]
    return residuals.T @ residuals / len(residuals) + 1e-9 * np.eye(residuals.shape[1])


def compute_mean_error(examples: list[Example], model: ShapeModel) -> float:
    """Return the mean error of the labeled landmarks of `examples`, in face widths."""
    errors = []
    for example in examples:
        distances_px = np.linalg.norm(model.get_image_points(example.estimate) - example.sample.points, axis=1)
        errors.append(distances_px[example.sample.labeled].mean() / get_face_width_px(example.ground_truth))
    return float(np.mean(errors))


def select_step_size(
    stage: Stage, step_sizes: Sequence[float], examples: list[Example], model: ShapeModel
) -> tuple[Stage, list[Example]]:
    """Return `stage` with the one of `step_sizes` that minimizes the error on `examples`, and the refined examples."""
    refined = refine_examples(examples, [replace(stage, step_size=1.0)], model)
    updates = np.array(
        [compute_update(before.estimate, after.estimate) for before, after in zip(examples, refined, strict=True)]
    )
    examples_by_step_size = {step_size: apply_updates(examples, step_size * updates) for step_size in step_sizes}
    best_step_size = min(step_sizes, key=lambda step_size: compute_mean_error(examples_by_step_size[step_size], model))
    return replace(stage, step_size=best_step_size), examples_by_step_size[best_step_size]


def build_batch(
    examples: list[Example], params: np.ndarray, model: ShapeModel, width_px: int, layout: PatchLayout
) -> StageBatch:
    """Sample each of `examples` at its row of `params`, for a stage with the face width `width_px` and `layout`."""
    estimates = [(example.roi, estimate) for example, estimate in zip(examples, params, strict=True)]
    patches = extract_patches(model, estimates, width_px, layout)
    target = to_model_frame(params, np.array([example.sample.points for example in examples]))
    labeled = np.array([example.sample.labeled for example in examples], np.float32)
    visible = np.array([example.sample.visible for example in examples], np.float32)
    return StageBatch(*map(torch.from_numpy, (patches, params, target, labeled, visible)))

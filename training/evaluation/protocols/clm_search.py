"""`search`: Table 1 of the MV-CLM paper. The forests alone fit each face, from perturbed eye positions."""

import cmath
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mvface.alignment.baselines import search_levels, search_with_multistart
from mvface.alignment.cascade import INITIAL_ROI_RADIUS_RATIO
from mvface.alignment.clm.search import ConstrainedLocalModel, SearchResult
from mvface.errors import ModelError
from mvface.geometry.landmarks import EYES
from mvface.geometry.pose_regions import FRONT_HALF_WIDTHS_DEG
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel
from mvface.imaging.face_roi import FaceRoi
from mvface.model_bundle import ModelBundle, load_models
from mvface.training.datasets.readers import LabeledFace
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, SampleResult, compute_median
from mvface.training.evaluation.nme import BOX_NME, get_points_3d
from mvface.training.evaluation.predictor import Predictor

type SearchFunction = Callable[[ConstrainedLocalModel, FaceRoi, np.ndarray], SearchResult]

# The keys and the view names are parts of the metric names.
SEARCH_FUNCTIONS: dict[str, SearchFunction] = {"one start": search_levels, "five starts": search_with_multistart}
VIEW_NAMES = "frontal", "left", "right", "up", "down"

_TRIALS_PER_FACE = 5
_MAX_SHIFT_PX = 10
_MAX_SCALE_CHANGE = 0.2
_MAX_ROTATION_DEG = 10


class Trial(NamedTuple):
    """One search: a labeled `face`, its `gray_image`, and the shape model's `initial_params`."""

    face: LabeledFace
    gray_image: np.ndarray
    initial_params: np.ndarray


def sample_eye_aligned_params(shape_model: ShapeModel, points_3d: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Align the mean shape with the labeled eyes, then perturb its scale, rotation and position.

    Args:
        shape_model: Provides the mean shape.
        points_3d: (68, 3) labels. The eye distance is taken in 3D, since its projection vanishes in profile.
        rng: Draws the perturbation.

    Returns:
        Shape model parameters whose mode weights are zero.
    """
    right_eye, left_eye = points_3d[EYES].reshape(2, 6, 3).mean(axis=1)
    # 2D points are complex numbers here, so that a product applies scale and rotation.
    model_right_eye, model_left_eye = shape_model.mean[EYES].reshape(2, 6, 2).mean(axis=1) @ (1, 1j)
    dx, dy, dz = left_eye - right_eye

    scale = np.linalg.norm(left_eye - right_eye) / abs(model_left_eye - model_right_eye)
    scale = scale * (1 + rng.uniform(-_MAX_SCALE_CHANGE, _MAX_SCALE_CHANGE))
    angle_rad = np.arctan2(dy, np.hypot(dx, dz)) + np.radians(rng.uniform(-_MAX_ROTATION_DEG, _MAX_ROTATION_DEG))
    scale_rotation = cmath.rect(scale, angle_rad)
    midpoint = ((right_eye + left_eye)[:2] / 2 + rng.uniform(-_MAX_SHIFT_PX, _MAX_SHIFT_PX, 2)) @ (1, 1j)
    translation = midpoint - scale_rotation * (model_right_eye + model_left_eye) / 2

    params = np.zeros(SIMILARITY_PARAM_COUNT + len(shape_model.modes), np.float32)
    params[:SIMILARITY_PARAM_COUNT] = scale_rotation.real, scale_rotation.imag, translation.real, translation.imag
    return params


def create_trials(faces: list[LabeledFace], shape_model: ShapeModel) -> list[Trial]:
    """Return five consecutive trials for each of `faces`, with seeded initial parameters for `shape_model`."""
    rng = np.random.default_rng(0)
    trials = []
    for face in faces:
        gray_image = face.load_gray_image()
        for _ in range(_TRIALS_PER_FACE):
            trials.append(Trial(face, gray_image, sample_eye_aligned_params(shape_model, get_points_3d(face), rng)))
    return trials


def run_trials(trials: list[Trial], models: ModelBundle, search: SearchFunction) -> tuple[list[SampleResult], float]:
    """Run `search` with `models` on `trials`, and return each trial's box NME and the mean search time in ms."""
    start_time_s = time.perf_counter()
    results = [
        search(models.clm, FaceRoi(gray_image, initial_params, INITIAL_ROI_RADIUS_RATIO), initial_params)
        for _, gray_image, initial_params in trials
    ]
    mean_time_ms = 1000 * (time.perf_counter() - start_time_s) / len(trials)

    samples = []
    for index, (trial, result) in enumerate(zip(trials, results, strict=True)):
        face = trial.face
        points = models.shape.get_image_points(result.params)
        name = f"{face.path}, try {index % _TRIALS_PER_FACE + 1}"
        samples.append(SampleResult(name, BOX_NME.compute_error(points, face), points, face.points, face.path))
    return samples, mean_time_ms


def evaluate_clm_search(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return error statistics and times of both search functions on `data`, and the size of the forests.

    Raises:
        ModelError: `predictor.models_directory` contains no forests.
    """
    faces = data.aflw2000_faces
    models = load_models(predictor.models_directory)
    if not models.clm.levels:
        raise ModelError(f"--measure search requires forests, but {predictor.models_directory} contains none")
    trials = create_trials(faces, models.shape)
    indices_by_view = _group_trials_by_view(trials)
    run_trials(trials[:1], models, search_levels)  # warm-up, to keep kernel loading out of the timings

    metrics = []
    for search_name, search in SEARCH_FUNCTIONS.items():
        samples, mean_time_ms = run_trials(trials, models, search)
        errors = [sample.error for sample in samples]
        metrics += [
            Metric(f"{search_name}: median", compute_median(errors), BOX_NME.unit),
            Metric.from_samples(f"{search_name}: mean", samples, BOX_NME.unit),
            Metric(f"{search_name}: 80th percentile", np.percentile(errors, 80), BOX_NME.unit),
            Metric(f"{search_name}: 90th percentile", np.percentile(errors, 90), BOX_NME.unit),
            Metric(f"{search_name}: time", mean_time_ms, "ms"),
        ]
        for view_name, indices in indices_by_view.items():
            view_samples = [samples[index] for index in indices]
            metrics.append(Metric.from_samples(f"{search_name}, {view_name}: mean", view_samples, BOX_NME.unit))
    return [*metrics, Metric("size of the trees", _count_forest_bytes(models) / 1e6, "MB")]


def _group_trials_by_view(trials: list[Trial]) -> dict[str, np.ndarray]:
    """Return the trial indices of each view. A face with both large yaw and large pitch is in two views."""
    pitch_deg, yaw_deg, _ = np.array([trial.face.pitch_yaw_roll_deg for trial in trials]).T
    yaw, pitch = (np.c_[yaw_deg, pitch_deg] / FRONT_HALF_WIDTHS_DEG).T  # the frontal region spans -1..1
    masks = np.maximum(abs(yaw), abs(pitch)) <= 1, yaw > 1, yaw < -1, pitch > 1, pitch < -1
    return {name: np.flatnonzero(mask) for name, mask in zip(VIEW_NAMES, masks, strict=True)}


def _count_forest_bytes(models: ModelBundle) -> int:
    """Return the size of the nodes and leaves, excluding the padding of regions with shallower trees."""
    byte_count = 0
    for forests in models.clm.levels:
        for region, depth in enumerate(forests.depths):
            byte_count += forests.nodes[region, :, :, : 2**depth - 1].nbytes
            byte_count += forests.leaves[region, :, :, : 2**depth].nbytes
    return byte_count


# It evaluates one component rather than the product, so it runs only on request.
PROTOCOL = EvaluationProtocol(evaluate_clm_search, runs_by_default=lambda _: False)

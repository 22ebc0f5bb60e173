"""Single-image fits from perturbed ground-truth boxes, shared by the protocols on still images."""

from collections.abc import Callable, Sequence

import numpy as np

from mvface.face import Face
from mvface.geometry.landmarks import Box, compute_bounding_box, get_center_and_size
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.readers import LabeledFace
from mvface.training.evaluation.metrics import SampleResult
from mvface.training.evaluation.nme import NmeDefinition, get_points_3d
from mvface.training.evaluation.predictor import Predictor

_MAX_EDGE_OFFSET_RATIO = 0.05  # of the box's longer side

type BoxFunction = Callable[[LabeledFace], Box]


def compute_2d_label_box(face: LabeledFace) -> Box:
    """Return the bounding box of the 2D labels of `face`."""
    return compute_bounding_box(face.points)


def compute_3d_label_box(face: LabeledFace) -> Box:
    """Return the bounding box of the projected 3D labels of `face`, which includes self-occluded points."""
    return compute_bounding_box(get_points_3d(face))


def fit_from_perturbed_boxes(
    faces: Sequence[LabeledFace], predictor: Predictor, *, initial_box: BoxFunction
) -> list[tuple[LabeledFace, Face | None]]:
    """Fit each face from a box whose edges are randomly offset, with a fixed seed.

    Args:
        faces: The labeled faces.
        predictor: The system under evaluation.
        initial_box: Returns a face's box before the perturbation.

    Returns:
        Each face with its prediction, which is None if the predictor returned no face.
    """
    rng = np.random.default_rng(0)
    pairs = []
    for face in faces:
        box = initial_box(face)
        _, _, size_px = get_center_and_size(box)
        perturbed_box = box + rng.uniform(-_MAX_EDGE_OFFSET_RATIO, _MAX_EDGE_OFFSET_RATIO, 4) * size_px
        predictions = predictor.fit(read_image(face.path), perturbed_box.tolist())
        pairs.append((face, predictions[0] if predictions else None))
    return pairs


def score_box_fits(
    faces: Sequence[LabeledFace], predictor: Predictor, *, initial_box: BoxFunction, nme: NmeDefinition
) -> list[SampleResult]:
    """Run `fit_from_perturbed_boxes` on `faces`, and return the error of each fit as defined by `nme`."""
    samples = []
    for face, prediction in fit_from_perturbed_boxes(faces, predictor, initial_box=initial_box):
        points = prediction.landmarks if prediction else np.full_like(face.points, np.nan)
        samples.append(SampleResult(str(face.path), nme.compute_error(points, face), points, face.points, face.path))
    return samples

"""Normalized mean error (NME): the mean landmark distance, as a percentage of a normalizing length."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mvface.training.datasets.readers import LabeledFace
from mvface.training.geometry.distances import compute_interocular_distance


class NmeDefinition(NamedTuple):
    """An NME normalizer, with the unit and the failure threshold that belong to it.

    Attributes:
        compute_error: Returns the NME of (68, 2) predicted points against a labeled face.
        unit: Names the normalizer in reports.
        failure_threshold: A larger NME counts as a failure.
    """

    compute_error: Callable[[np.ndarray, LabeledFace], float]
    unit: str
    failure_threshold: float


def get_points_3d(face: LabeledFace) -> np.ndarray:
    """Return the (68, 3) labels of `face`, or raise `ValueError` if its dataset has none."""
    if face.points_3d is None:
        raise ValueError(f"the protocol requires 3D landmark labels, but {face.path} has none")
    return face.points_3d


def compute_interocular_nme(predicted_points: np.ndarray, label_points: np.ndarray) -> float:
    """Return the NME of `predicted_points`, normalized by the outer-eye-corner distance of `label_points`."""
    mean_distance_px = np.linalg.norm(predicted_points - label_points, axis=1).mean()
    return float(100 * mean_distance_px / compute_interocular_distance(label_points))


def compute_box_size_px(face: LabeledFace) -> np.floating:
    """Return sqrt(width * height) of the bounding box of `face.points_3d` in the image."""
    return np.sqrt(np.ptp(get_points_3d(face)[:, :2], axis=0).prod())


def compute_box_nme(predicted_points: np.ndarray, face: LabeledFace) -> float:
    """Return the NME of `predicted_points`, normalized by sqrt(width * height) of the box of `face.points_3d`.

    Only human-labeled points count. Unlike the interocular distance, the box size does not vanish in profile.
    """
    box_size_px = compute_box_size_px(face)
    mean_distance_px = np.linalg.norm(predicted_points - face.points, axis=1)[face.labeled].mean()
    return float(100 * mean_distance_px / box_size_px)


INTEROCULAR_NME = NmeDefinition(
    compute_error=lambda predicted_points, face: compute_interocular_nme(predicted_points, face.points),
    unit="% of eye distance",
    failure_threshold=8.0,
)
BOX_NME = NmeDefinition(compute_error=compute_box_nme, unit="% of box size", failure_threshold=7.0)

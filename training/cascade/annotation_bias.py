"""Estimates annotation bias: the systematic offset between a dataset's labels and their mirror-symmetric position.

300-W's labels are offset to the right by 0.5% of the face width, and AFLW2000's to the left by about 0.3%. Mirroring
turns that offset into label noise, so training subtracts each dataset's bias, and the engine adds back the mean bias.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mvface.alignment.cascade import Stage, fit_from_box
from mvface.geometry.landmarks import LANDMARK_COUNT, MIRROR_INDICES, compute_bounding_box
from mvface.geometry.shape_model import ShapeModel
from mvface.training.datasets.readers import LabeledFace


class AnnotationBias(NamedTuple):
    """The bias of a list of faces.

    Attributes:
        mean: (68, 2) mean over the human-labeled faces, in the model frame.
        per_face_px: (faces, 68, 2) in image pixels. Zero for pseudo-labels, which are averaged over mirrored views.
    """

    mean: np.ndarray
    per_face_px: np.ndarray


def estimate_annotation_bias(faces: list[LabeledFace], stages: Sequence[Stage], model: ShapeModel) -> AnnotationBias:
    """Estimate the bias of each dataset in `faces`, relative to the fits of the cascade `stages`."""
    indices_by_dataset = defaultdict(list)
    for index, face in enumerate(faces):
        if not face.is_pseudo_labeled:
            indices_by_dataset[face.dataset_name].append(index)

    # Offsets are complex numbers, x + iy.
    scale_rotations = np.array([complex(*model.project_points(face.points)[:2]) for face in faces])[:, None]
    biases = np.zeros((len(faces), LANDMARK_COUNT), np.complex64)
    for indices in indices_by_dataset.values():
        residuals = np.array([_compute_residuals(faces[i], stages, model) for i in indices]) / scale_rotations[indices]
        labeled_residuals = np.ma.masked_invalid(residuals.view(float).reshape(len(indices), -1, 2))
        median = np.ma.median(labeled_residuals, axis=0).filled(0) @ (1, 1j)
        biases[indices] = (median + median[MIRROR_INDICES].conj()) / 2  # the component that mirroring negates

    mean_bias = biases[[not face.is_pseudo_labeled for face in faces]].mean(axis=0)
    return AnnotationBias(_convert_to_points(mean_bias), _convert_to_points(biases * scale_rotations))


def _compute_residuals(face: LabeledFace, stages: Sequence[Stage], model: ShapeModel) -> np.ndarray:
    """Return the offsets from a mirror-equivariant fit to the labels, with NaN for unlabeled landmarks."""
    points = fit_from_box(stages, model, face.load_gray_image(), compute_bounding_box(face.points)).points
    return np.where(face.labeled, (face.points - points) @ (1, 1j), complex(np.nan, np.nan))


def _convert_to_points(values: np.ndarray) -> np.ndarray:
    return np.stack([values.real, values.imag], axis=-1).astype(np.float32)

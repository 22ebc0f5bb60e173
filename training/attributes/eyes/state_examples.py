"""Examples for the state head: whole faces, degraded and then fitted, so that the landmarks have real errors."""

from typing import NamedTuple

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.attributes.eye_network import (
    EYE_CONTOURS,
    EYE_CROPPER,
    GEOMETRY_COLUMN_COUNT,
    MIN_FACE_WIDTH_PX,
    UNREADABLE,
    write_eye_inputs,
)
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import compute_bounding_box
from mvface.geometry.rotation import euler_to_matrix
from mvface.geometry.shape_model import get_face_width_px
from mvface.model_bundle import ModelBundle
from mvface.training.attributes.eyes.occlusion import add_panel, occlude_eyes
from mvface.training.attributes.eyes.tiles import STATE_LABELS, EyeAnnotation, extract_tiles, fit_annotation
from mvface.training.augmentation.antialiasing import warp_antialiased
from mvface.training.augmentation.drawing import ProjectedHead
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.augmentation.photometric import degrade_image, sample_log_uniform
from mvface.training.geometry.transforms import flip_depth_axis

_IMAGE_SIZE_RATIO = 2.0  # relative to the face width
_MAX_FACE_WIDTH_PX = 170
_DOWNSCALED_FRACTION, _DEGRADED_FRACTION = 0.4, 0.45
_PANEL_FRACTION = 0.08  # the crop network never sees a panel, so the head learns what an unfamiliar cover looks like
_MIN_WARP_SCALE = 0.6
_DISPLACEMENT_RANGE_MM = (6.0, 10.0)  # of the fitted eye from the real one: from readable to unreadable


class StateExample(NamedTuple):
    """The network's inputs for both eyes of a face, and the probabilities of their `states`; NaN where unknown."""

    crops: np.ndarray
    geometry: np.ndarray
    states: np.ndarray


def create_state_examples(
    annotation: EyeAnnotation,
    count: int,
    models: ModelBundle,
    negative_sampler: NegativeSampler,
    rng: np.random.Generator,
) -> list[StateExample]:
    """Return `count` examples of the face in `annotation`, the first one unchanged, or none if it has no label."""
    gray = annotation.load_gray_image()
    states = extract_tiles(annotation, gray, models)["state"]
    if not np.isfinite(states).any():
        return []
    fit = fit_annotation(annotation, gray, models)
    examples = [_create_example(gray, fit, states, models)]
    pose, _, mm_per_unit = models.pose.estimate_pose(fit, CameraIntrinsics.from_image(gray, None))
    points, source_width_px = fit.points, get_face_width_px(fit.params)
    for _ in range(count - 1):
        width_px = min(source_width_px, _MAX_FACE_WIDTH_PX)
        if rng.random() < _DOWNSCALED_FRACTION:
            width_px = sample_log_uniform(rng, MIN_FACE_WIDTH_PX, width_px)
        size_px, scale = round(_IMAGE_SIZE_RATIO * width_px), width_px / source_width_px
        affine = np.c_[scale * np.eye(2), size_px / 2 - scale * fit.params[2:4] + rng.random(2)]
        image = warp_antialiased(gray, affine, size_px, _MIN_WARP_SCALE)
        head = ProjectedHead(np.c_[points, np.zeros(len(points))], flip_depth_axis(euler_to_matrix(pose)).T, affine)
        centers, px_per_mm = head.points[EYE_CONTOURS].mean(axis=1), width_px / mm_per_unit
        if rng.random() < _PANEL_FRACTION:
            occlusions = add_panel(image, centers, px_per_mm, rng)
        else:
            occlusions = occlude_eyes(image, list(centers), px_per_mm, head, negative_sampler, rng)
        if rng.random() < _DEGRADED_FRACTION:
            image = degrade_image(image, width_px, rng)
        new_fit = models.aligner.initialize_fit(image, compute_bounding_box(head.points))
        displacements_mm = np.linalg.norm(new_fit.points[EYE_CONTOURS].mean(axis=1) - centers, axis=1) / px_per_mm
        occlusions = np.maximum(occlusions, np.interp(displacements_mm, _DISPLACEMENT_RANGE_MM, (0, 1)))
        examples.append(_create_example(image, new_fit, hide_eyes(states, occlusions), models))
    return examples


def hide_eyes(states: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the labels `states` after each eye becomes unreadable with its entry of `probabilities`."""
    return states + probabilities[..., None] * (STATE_LABELS[UNREADABLE] - states)


def _create_example(image: np.ndarray, fit: Fit, states: np.ndarray, models: ModelBundle) -> StateExample:
    crops, geometry = np.empty((2, *EYE_CROPPER.shape), np.float32), np.empty((2, GEOMETRY_COLUMN_COUNT), np.float32)
    head_pose = models.pose.estimate_pose(fit, CameraIntrinsics.from_image(image, None))
    write_eye_inputs(image, fit, head_pose, crops, geometry)
    return StateExample(crops, geometry, states.astype(np.float32))

"""Samples displaced positions around the landmarks, and evaluates Haar-like features there as the engine does."""

from typing import NamedTuple

import numpy as np

from mvface.alignment.cascade import INITIAL_ROI_RADIUS_RATIO
from mvface.alignment.clm.haar_features import (
    BORDER_PX,
    BOX_SIZES_PX,
    FEATURE_RADIUS_PX,
    compute_box_planes,
    get_plane_offset,
    get_plane_size_px,
    locate_sample,
)
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel, compose_params
from mvface.imaging.face_roi import FaceRoi
from mvface.training.augmentation.samples import Sample
from mvface.training.forests.regression_tree import MAX_THRESHOLD
from mvface.training.geometry.transforms import to_model_frame
from mvface.training.recipe import LevelRecipe
from mvface.utils.jit import jit_kernel

_FEATURES_PER_LANDMARK = 512
_SIMILARITY_NOISE_STD = np.float32(0.07)
_compute_box_planes_kernel = jit_kernel(compute_box_planes)


class LevelSamples(NamedTuple):
    """One region's training data at one level.

    Attributes:
        planes: (faces, values) box-filtered crops.
        origins: (faces, landmarks, samples) offsets of the sampled positions in `planes`.
        threshold_steps: (faces, landmarks, samples) gray levels per threshold step.
        displacements: (faces, landmarks, samples, 2) vectors from the sampled positions to the landmarks.
        labeled: (faces, landmarks) mask.
    """

    planes: np.ndarray
    origins: np.ndarray
    threshold_steps: np.ndarray
    displacements: np.ndarray
    labeled: np.ndarray


def sample_level(
    faces: list[Sample], level: LevelRecipe, samples_per_face: int, model: ShapeModel, rng: np.random.Generator
) -> LevelSamples:
    """Crop `faces` at the scale of `level`, and sample `samples_per_face` positions around each landmark."""
    radius_px = level.search_radius_px
    plane_size_px = get_plane_size_px(level.width_px, radius_px)
    shape = (len(faces), LANDMARK_COUNT, samples_per_face)
    samples = LevelSamples(
        planes=np.empty((len(faces), len(BOX_SIZES_PX) * plane_size_px**2), np.uint8),
        origins=np.empty(shape, np.int32),
        threshold_steps=np.empty(shape, np.float32),
        displacements=np.empty((*shape, 2), np.float32),
        labeled=np.array([face.labeled for face in faces], bool).reshape(-1, LANDMARK_COUNT),
    )
    for index, face in enumerate(faces):
        # The search's similarity transform is never exact, so the trees train on perturbed ones.
        noise = _SIMILARITY_NOISE_STD * rng.standard_normal(SIMILARITY_PARAM_COUNT, np.float32)
        params = compose_params(model.project_points(face.points), noise)
        roi = FaceRoi(face.image, params, INITIAL_ROI_RADIUS_RATIO)
        crop, points = roi.warp_crop(params, to_model_frame(params, face.points), level.width_px, radius_px + BORDER_PX)
        samples.planes[index], sums, squares = _compute_box_planes_kernel(crop, plane_size_px)
        positions = points[:, None] + rng.uniform(-radius_px, radius_px, (LANDMARK_COUNT, samples_per_face, 2))
        pixel_positions = _locate_samples(
            sums, squares, crop.shape, positions, samples.origins[index], samples.threshold_steps[index]
        )
        samples.displacements[index] = (points[:, None] - pixel_positions).clip(-radius_px - 1, radius_px + 1)
    return samples


def sample_features(level: LevelRecipe, rng: np.random.Generator) -> np.ndarray:
    """Return (features, 2) plane offsets at `level`: pairs of equally sized boxes, mostly close together."""
    plane_size_px = get_plane_size_px(level.width_px, level.search_radius_px)
    first_positions = rng.normal(0, FEATURE_RADIUS_PX / 2, (_FEATURES_PER_LANDMARK, 2))
    second_positions = first_positions + rng.normal(0, FEATURE_RADIUS_PX / 2, first_positions.shape)
    pairs = np.stack([first_positions, second_positions], axis=1)
    pairs = np.rint(pairs).clip(-FEATURE_RADIUS_PX, FEATURE_RADIUS_PX).astype(int)
    plane_indices = rng.integers(len(BOX_SIZES_PX), size=_FEATURES_PER_LANDMARK)
    features = []
    for pair, plane_index in zip(pairs, plane_indices, strict=True):
        features.append([get_plane_offset(x, y, plane_index, plane_size_px) for x, y in pair])
    return np.array(features)


@jit_kernel
def compute_feature_values(
    planes: np.ndarray, face_indices: np.ndarray, origins: np.ndarray, threshold_steps: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """Evaluate `features` on `planes` for one landmark. `origins` and `threshold_steps` follow `face_indices`.

    Returns:
        (features, samples) values, rounded up so that `value > threshold` matches the engine's comparison exactly.
    """
    samples_per_face = origins.shape[1]
    values = np.empty((len(features), origins.size), np.int8)
    for row in range(len(face_indices)):
        pixels = planes[face_indices[row]]
        for feature in range(len(features)):
            for sample in range(samples_per_face):
                origin = origins[row, sample]
                first, second = pixels[origin + features[feature, 0]], pixels[origin + features[feature, 1]]
                value = int(np.ceil(np.float32(np.int32(first) - np.int32(second)) / threshold_steps[row, sample]))
                values[feature, row * samples_per_face + sample] = min(max(value, -MAX_THRESHOLD), MAX_THRESHOLD)
    return values


@jit_kernel
def _locate_samples(
    sums: np.ndarray,
    squares: np.ndarray,
    crop_shape: tuple[int, ...],
    positions: np.ndarray,
    origins: np.ndarray,
    threshold_steps: np.ndarray,
) -> np.ndarray:
    """Fill `origins` and `threshold_steps`, and return the pixel that is sampled for each of `positions`."""
    pixel_positions = np.empty_like(positions)
    for landmark, sample in np.ndindex(origins.shape):
        x, y = positions[landmark, sample]
        column, row, threshold_steps[landmark, sample] = locate_sample(sums, squares, crop_shape, x, y)
        origins[landmark, sample] = get_plane_offset(column, row, 0, len(sums) - 1)
        pixel_positions[landmark, sample, 0] = column
        pixel_positions[landmark, sample, 1] = row
    return pixel_positions

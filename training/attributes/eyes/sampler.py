"""Samples augmented crops for the eye network from labeled tiles."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvface.attributes.eye_network import CLOSED, EYE_CROPPER, OPEN, UNREADABLE
from mvface.geometry.landmarks import JAW
from mvface.geometry.rotation import axis_to_angles, euler_to_matrix
from mvface.imaging.eye_crops import get_eye_center
from mvface.training.attributes.eyes import atlases
from mvface.training.attributes.eyes.occlusion import occlude_eyes
from mvface.training.attributes.eyes.renderer import render_eye, select_renderable_tiles
from mvface.training.attributes.eyes.tiles import (
    STATE_LABELS,
    TILE_CENTER_PX,
    TILE_MM_PER_PX,
    TILE_SIZE_PX,
)
from mvface.training.augmentation.drawing import ProjectedHead, convert_to_uint8
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.augmentation.photometric import degrade_image, sample_log_uniform
from mvface.training.datasets.layout import DatasetName

# The relative frequency of each source among the real eyes. The other sources have `_DEFAULT_SOURCE_WEIGHT`.
_SOURCE_WEIGHTS = {
    DatasetName.COLUMBIA: 19,
    atlases.COLUMBIA_SOURCE: 19,
    atlases.MPIIGAZE_SOURCE: 16,
    DatasetName.ANNOTATION_FILES: 10,
    atlases.MRL_SOURCE: 7,
    atlases.CEW_SOURCE: 6,
    DatasetName.AFLW2000: 6,
    DatasetName.LIDS: 5,
    DatasetName.POINTING04: 5,
    DatasetName.FAIRFACE: 5,
    atlases.WEB_SOURCE: 4,
    DatasetName.BLINKS: 4,
}
_DEFAULT_SOURCE_WEIGHT = 2
_CLOSED_EYE_BOOST = 0.5  # real closed eyes are rare, so each gets this much extra weight
_RENDERED_FRACTION, _NEGATIVE_FRACTION = 0.25, 0.012
_DEGRADED_FRACTION, _DIM_FRACTION, _DOWNSCALED_FRACTION = 0.55, 0.07, 0.17
_DIM_GAIN_RANGE, _DIM_NOISE_STD_RANGE = (0.12, 0.45), (1.5, 4.5)
_MAX_DOWNSCALE_FACTOR = 3.2  # the engine's smallest face has about this many crop pixels in each of its own
_FACE_WIDTH_MM, _EAR_DEPTH_MM = 158.0, 80.0
_BLUR_FACE_SIZE_PX = 70
_MOSAIC_SIDE = 3  # in crops
# The errors of a fit: log scale, roll in radians, and x and y in millimeters; then pitch, yaw and roll.
_CROP_NOISE_STD = np.array([0.06, 0.04, 0.7, 0.7])
_POSE_NOISE_STD_DEG = np.array([4.0, 2.5, 0.0])


class EyeExample(NamedTuple):
    """The network's inputs and targets for one eye. NaN stands for a missing label."""

    crop: np.ndarray
    view: np.ndarray
    state: np.ndarray
    gap_mm: float
    iris_mm: np.ndarray
    eye_angles_deg: tuple[float, float]
    subject_index: int  # 0 for a rendered eye


class EyeSampler:
    """Samples from `tiles`. `negative_sampler` supplies textures, and `mean_shape` positions the glasses."""

    def __init__(self, tiles: np.ndarray, negative_sampler: NegativeSampler, mean_shape: np.ndarray) -> None:
        self.tiles = tiles
        self._negative_sampler = negative_sampler
        sources, source_indices, counts = np.unique(tiles["source"], return_inverse=True, return_counts=True)
        weights = np.array([_SOURCE_WEIGHTS.get(source, _DEFAULT_SOURCE_WEIGHT) for source in sources.tolist()])
        boosts = 1 + _CLOSED_EYE_BOOST * tiles["state"][:, CLOSED]
        self._cumulative_weights = np.cumsum((weights / counts)[source_indices] * boosts)
        subjects = np.c_[source_indices, tiles["person"]]
        self._subject_indices = 1 + np.unique(subjects, axis=0, return_inverse=True)[1]
        self.subject_count = 1 + int(self._subject_indices.max())
        self._renderable_indices = np.flatnonzero(select_renderable_tiles(tiles))

        points_3d = np.c_[_FACE_WIDTH_MM * (mean_shape - get_eye_center(mean_shape, 0)), np.zeros(len(mean_shape))]
        points_3d[[JAW[0], JAW[-1]], 2] = -_EAR_DEPTH_MM
        self._head = ProjectedHead(points_3d, np.eye(3), np.c_[np.eye(2) / TILE_MM_PER_PX, [TILE_CENTER_PX] * 2])

    def sample_batch(self, count: int, variant_count: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Return each field of `count` examples, repeated in `variant_count` photometric variants, as an array."""
        crops, *others = zip(*(self._sample_example(rng) for _ in range(count)), strict=True)
        return [
            _degrade_crops(np.array(crops * variant_count), rng),
            *(np.array(values * variant_count, np.float32) for values in others),
        ]

    def _sample_example(self, rng: np.random.Generator) -> EyeExample:
        noise = _CROP_NOISE_STD * rng.standard_normal(4)
        if rng.random() < _RENDERED_FRACTION and len(self._renderable_indices):
            tile = self.tiles[self._renderable_indices[rng.integers(len(self._renderable_indices))]].copy()
            subject_index = 0
            noise[2:] += render_eye(tile, rng)
        else:
            index = np.searchsorted(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])
            tile, subject_index = self.tiles[index].copy(), self._subject_indices[index]
        if rng.random() < _NEGATIVE_FRACTION:
            tile["pixels"], occlusion = self._negative_sampler.sample_crop(TILE_SIZE_PX, rng), 1.0
        else:
            centers = [np.full(2, TILE_CENTER_PX)]
            (occlusion,) = occlude_eyes(
                tile["pixels"], centers, 1 / TILE_MM_PER_PX, self._head, self._negative_sampler, rng
            )
        state = (1 - occlusion) * tile["state"] + occlusion * STATE_LABELS[UNREADABLE]
        if state[UNREADABLE] > 0.5:
            tile["gap_mm"] = np.nan
        if state[OPEN] < 0.5:
            tile["iris_mm"] = tile["gaze_axis"] = np.nan

        # The target is relative to the estimated pose, so the network learns to correct its errors where it can.
        rotation = tile["head_rotation"] @ euler_to_matrix(_POSE_NOISE_STD_DEG * rng.standard_normal(3))
        if tile["source"] in atlases.UNPOSED_SOURCES:
            rotation = rotation @ euler_to_matrix(rng.normal(0, (7, 14, 0)))
        scale, roll_rad = math.exp(noise[0]), noise[1]
        linear = scale * np.array([[math.cos(roll_rad), -math.sin(roll_rad)], [math.sin(roll_rad), math.cos(roll_rad)]])
        return EyeExample(
            warp_tile(tile["pixels"], linear, noise[2:]),
            rotation[2, :2],
            state,
            scale * tile["gap_mm"],
            linear @ (tile["iris_mm"] - noise[2:]),
            axis_to_angles(*(tile["gaze_axis"] @ rotation).tolist()),
            subject_index,
        )


def warp_tile(pixels: np.ndarray, linear: np.ndarray, center_mm: np.ndarray) -> np.ndarray:
    """Return the network's crop around `center_mm` in the tile `pixels`, transformed by the (2, 2) matrix `linear`."""
    linear = linear * (TILE_MM_PER_PX / EYE_CROPPER.mm_per_px)
    height, width = EYE_CROPPER.shape
    offset = ((width - 1) / 2, (height - 1) / 2) - linear @ (TILE_CENTER_PX + center_mm / TILE_MM_PER_PX)
    return cv2.warpAffine(pixels, np.column_stack([linear, offset]), (width, height), borderMode=cv2.BORDER_REPLICATE)


def _degrade_crops(crops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Degrade `crops` in mosaics of about a face's size, which is faster and suits the scale of the shading."""
    (height, width), side = EYE_CROPPER.shape, _MOSAIC_SIDE
    order = np.resize(rng.permutation(len(crops)), math.ceil(len(crops) / side**2) * side**2)
    mosaics = crops[order].reshape(-1, side, side, height, width).swapaxes(2, 3)
    mosaics = np.array([_degrade_mosaic(mosaic.reshape(side * height, -1), rng) for mosaic in mosaics])
    degraded = np.empty_like(crops)
    degraded[order] = mosaics.reshape(-1, side, height, side, width).swapaxes(2, 3).reshape(-1, height, width)
    return degraded


def _degrade_mosaic(mosaic: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A small face is degraded at its own resolution and then enlarged, as in the engine."""
    height, width = mosaic.shape
    factor = sample_log_uniform(rng, 1.1, _MAX_DOWNSCALE_FACTOR) if rng.random() < _DOWNSCALED_FRACTION else 1
    mosaic = cv2.resize(mosaic, (round(width / factor), round(height / factor)), interpolation=cv2.INTER_AREA)
    selector = rng.random()
    if selector < _DEGRADED_FRACTION:
        mosaic = degrade_image(mosaic, _BLUR_FACE_SIZE_PX / factor, rng)
    elif selector < _DEGRADED_FRACTION + _DIM_FRACTION:  # `degrade_image` reduces its noise with the gain
        noise = rng.normal(0, rng.uniform(*_DIM_NOISE_STD_RANGE), mosaic.shape)
        mosaic = convert_to_uint8(sample_log_uniform(rng, *_DIM_GAIN_RANGE) * mosaic + noise)
    return cv2.resize(mosaic, (width, height))

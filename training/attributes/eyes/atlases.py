"""Reads the training sets of eyes without faces as tiles. Each set is optional."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mvface.attributes.eye_network import CLOSED, OPEN
from mvface.geometry.rotation import angles_to_axis, euler_to_matrix
from mvface.training.attributes.eyes.tiles import STATE_LABELS, allocate_tiles, resize_to_tile
from mvface.training.augmentation.drawing import convert_to_uint8
from mvface.training.datasets import layout, readers
from mvface.training.geometry.transforms import matrix_to_euler

COLUMBIA_SOURCE, MPIIGAZE_SOURCE = "columbia_eyes", "mpiigaze"
# These have neither a head pose nor a side, so half of their tiles have the outer corner on the right.
UNPOSED_SOURCES = CEW_SOURCE, MRL_SOURCE, WEB_SOURCE = "cew", "mrl", "web"

_CEW_WIDTH_MM, _MRL_WIDTH_MM, _WEB_WIDTH_MM = 41.0, 43.0, 38.0
_COLUMBIA_EYE_WIDTHS, _MPIIGAZE_EYE_WIDTHS = 1.5, 2.0  # in one crop
_FRONTAL_EYE_WIDTH_MM = 26.5
_MRL_GAIN = 1.7  # its eyes are so dark that the augmentation's noise would erase them


def read_atlas_tiles(data_directory: Path, face_tiles: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the tiles of each set in `data_directory`. `face_tiles` supply the poses that Columbia's atlas lacks."""
    if (directory := data_directory / layout.COLUMBIA_EYES_DIRECTORY).exists():
        yield from _read_columbia_tiles(directory, face_tiles)
    if (directory := data_directory / layout.MPIIGAZE_DIRECTORY).exists():
        yield _read_mpiigaze_tiles(directory)
    if (directory := data_directory / layout.MRL_DIRECTORY).exists():
        crops, labels = _read_atlas(directory, 48)
        yield _create_state_tiles(convert_to_uint8(_MRL_GAIN * crops), labels["closed"], MRL_SOURCE, _MRL_WIDTH_MM)
    if (directory := data_directory / layout.WEB_EYES_DIRECTORY).exists():
        crops, labels = _read_atlas(directory, 64)
        yield _create_state_tiles(crops, labels["closed"], WEB_SOURCE, _WEB_WIDTH_MM)
    if (path := data_directory / layout.EYE_CROPS_FILE).exists():
        with np.load(path) as archive:
            for name in ("open", "closed"):
                yield _create_state_tiles(archive[name], np.array(name == "closed"), CEW_SOURCE, _CEW_WIDTH_MM)


def _read_atlas(directory: Path, size_px: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the square crops and their labels. Where the side is known, left eyes are mirrored with their labels."""
    atlas = readers.read_gray(directory / layout.EYE_ATLAS_FILE)
    crops = atlas.reshape(len(atlas) // size_px, size_px, -1, size_px).swapaxes(1, 2).reshape(-1, size_px, size_px)
    with np.load(readers.require_path(directory / layout.CROP_LABELS_FILE)) as archive:
        labels = dict(archive)
    crops = crops[: len(next(iter(labels.values())))].copy()
    if "is_image_left" in labels:
        is_mirrored = ~labels["is_image_left"]
        crops[is_mirrored] = crops[is_mirrored, :, ::-1]
        for name in labels.keys() & {"gaze_pitch_yaw", "head_pitch_yaw", "head_yaw"}:
            labels[name].reshape(len(crops), -1)[is_mirrored, -1] *= -1
        if "iris" in labels:
            labels["iris"][is_mirrored, 0] = size_px - 1 - labels["iris"][is_mirrored, 0]
    return crops, labels


def _create_state_tiles(crops: np.ndarray, is_closed: np.ndarray, source: str, width_mm: float) -> np.ndarray:
    tiles = allocate_tiles(len(crops), source)
    tiles["pixels"] = [resize_to_tile(crop, width_mm) for crop in crops]
    tiles["state"], tiles["gap_mm"] = STATE_LABELS[np.where(is_closed, CLOSED, OPEN)], np.where(is_closed, 0, np.nan)
    return tiles


def _create_gaze_tiles(labels: dict[str, np.ndarray], source: str) -> np.ndarray:
    tiles = allocate_tiles(len(labels["person"]), source)
    tiles["person"], tiles["state"] = labels["person"], STATE_LABELS[OPEN]
    tiles["gaze_axis"] = [angles_to_axis(*angles_deg) for angles_deg in labels["gaze_pitch_yaw"]]
    return tiles


def _read_columbia_tiles(directory: Path, face_tiles: np.ndarray) -> Iterator[np.ndarray]:
    """An eye takes the median width and head pose of `face_tiles` at its nominal yaw."""
    crops, labels = _read_atlas(directory, 64)
    all_tiles = _create_gaze_tiles(labels, COLUMBIA_SOURCE)
    for yaw_deg in np.intersect1d(labels["head_yaw"], face_tiles["nominal_yaw_deg"]):
        references = face_tiles[face_tiles["nominal_yaw_deg"] == yaw_deg]
        eye_width_mm = np.nanmedian(references["contour_mm"][:, 3, 0] - references["contour_mm"][:, 0, 0])
        pose = np.median([matrix_to_euler(rotation) for rotation in references["head_rotation"]], axis=0)
        is_selected = labels["head_yaw"] == yaw_deg
        tiles = all_tiles[is_selected]
        tiles["head_rotation"] = euler_to_matrix(pose)
        tiles["pixels"] = [resize_to_tile(crop, _COLUMBIA_EYE_WIDTHS * eye_width_mm) for crop in crops[is_selected]]
        yield tiles


def _read_mpiigaze_tiles(directory: Path) -> np.ndarray:
    crops, labels = _read_atlas(directory, 64)
    tiles = _create_gaze_tiles(labels, MPIIGAZE_SOURCE)
    for tile, crop, iris_px, (pitch_deg, yaw_deg) in zip(
        tiles, crops, labels["iris"], labels["head_pitch_yaw"], strict=True
    ):
        width_mm = _MPIIGAZE_EYE_WIDTHS * _FRONTAL_EYE_WIDTH_MM * math.cos(math.radians(yaw_deg))
        tile["pixels"], tile["head_rotation"] = resize_to_tile(crop, width_mm), euler_to_matrix((pitch_deg, yaw_deg, 0))
        tile["iris_mm"] = (iris_px - (len(crop) - 1) / 2) * width_mm / len(crop)
    return tiles

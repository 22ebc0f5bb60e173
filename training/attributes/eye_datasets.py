"""Reads every training set that labels eyes as tiles. Each set is optional."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mvface.attributes.eye_state import CLOSED, OPEN
from mvface.geometry.landmarks import compute_bounding_box
from mvface.geometry.rotation import angles_to_axis, euler_to_matrix
from mvface.model_bundle import ModelBundle
from mvface.training.attributes.eye_tiles import (
    STATE_LABELS,
    EyeAnnotation,
    allocate_tiles,
    extract_tiles,
    resize_to_tile,
)
from mvface.training.core.digest import hash_arrays
from mvface.training.core.files import write_atomically
from mvface.training.core.run_context import RunContext
from mvface.training.datasets import annotation_files, box_annotations, layout, readers
from mvface.training.datasets.box_annotations import BoxAnnotatedImage
from mvface.training.datasets.layout import CROP_TRAIN_DIRECTORIES, DatasetName
from mvface.training.geometry.transforms import matrix_to_euler

ATLAS_SOURCE, CEW_SOURCE = "columbia_eyes", "cew"

_CROP_DATASETS = (
    DatasetName.COLUMBIA,
    DatasetName.CKPLUS,
    DatasetName.GENKI,
    DatasetName.INFRARED,
    DatasetName.SUNGLASSES,
)
_ATLAS_TILE_SIZE_PX = 64
_ATLAS_TILE_EYE_WIDTHS = 1.5
_CEW_WIDTH_MM = 41.0
_MAX_PAN_DEG, _MAX_TILT_DEG = 60, 30


def has_gaze_labels(data_directory: Path) -> bool:
    """Return whether `data_directory` contains Columbia's training faces, the only set that is required."""
    return (data_directory / CROP_TRAIN_DIRECTORIES[DatasetName.COLUMBIA] / layout.CROP_LABELS_FILE).exists()


def read_eye_tiles(run: RunContext, data_directory: Path, models: ModelBundle) -> np.ndarray:
    """Return the tiles of the training sets in `data_directory`. The fits of `models` are cached as a checkpoint."""
    annotations = [
        *_read_landmark_annotations(data_directory),
        *_read_crop_annotations(data_directory),
        *_read_pointing04_annotations(data_directory),
        *_read_unlabeled_annotations(data_directory),
        *_read_blink_annotations(data_directory),
    ]
    path = run.get_checkpoint_path("eye-tiles.npy", models.model_hash, _hash_annotations(annotations))
    if not path.exists():
        tiles_per_face = []
        for index in run.iterate_with_progress("eye tiles", len(annotations)):
            annotation = annotations[index]
            gray = readers.read_gray(annotation.path) if annotation.gray is None else annotation.gray
            tiles_per_face.append(extract_tiles(annotation, gray, models))
        with write_atomically(path) as temporary_path:
            np.save(temporary_path, np.concatenate(tiles_per_face))
    tiles = np.load(path)
    return np.concatenate([tiles, *_read_atlas_tiles(data_directory, tiles), *_read_cew_tiles(data_directory)])


def read_textures(data_directory: Path) -> list[BoxAnnotatedImage]:
    """Return the images without faces in `data_directory`, or one of noise if there are none."""
    directory = data_directory / layout.BACKGROUNDS_DIRECTORY
    if directory.exists() and (paths := readers.list_images(directory)):
        return [BoxAnnotatedImage(path, readers.read_gray(path), [], DatasetName.BACKGROUNDS) for path in paths]
    noise = np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8)
    return [BoxAnnotatedImage(directory, noise, [], DatasetName.BACKGROUNDS)]


def _hash_annotations(annotations: list[EyeAnnotation]) -> str:
    def list_arrays(annotation: EyeAnnotation) -> list[np.ndarray]:
        points = annotation.labeled_face.points if annotation.labeled_face else None
        labels = annotation.box, points, annotation.state, annotation.iris_centers, annotation.gaze_axis
        return [np.array(label, float) for label in (annotation.path.stat().st_size, *labels)]

    return hash_arrays(array for annotation in annotations for array in list_arrays(annotation))


def _read_landmark_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    iris_centers_by_path: dict[Path, np.ndarray] = {}
    for path in sorted((data_directory / layout.IRIS_LABELS_DIRECTORY).glob("*.npz")):
        with np.load(path) as labels:
            iris_centers_by_path |= zip(map(data_directory.joinpath, labels["path"]), labels["iris"], strict=True)
    faces = annotation_files.read_training_faces(data_directory)
    if (data_directory / layout.AFLW_TRAIN_DIRECTORY).exists():
        faces += readers.read_aflw(data_directory / layout.AFLW_TRAIN_DIRECTORY)
    for face in faces:
        box, iris_centers = compute_bounding_box(face.points), iris_centers_by_path.get(face.path)
        yield EyeAnnotation(face.path, box, face.dataset_name, labeled_face=face, iris_centers=iris_centers)


def _read_crop_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    for source in _CROP_DATASETS:
        if not (directory := data_directory / CROP_TRAIN_DIRECTORIES[source]).exists():
            continue
        paths, labels = readers.read_crop_labels(directory)
        for index, path in enumerate(paths):
            box = tuple(labels["box"][index].tolist())
            iris_centers = labels["iris"][index] if "iris" in labels else None
            if source is DatasetName.COLUMBIA:
                yield EyeAnnotation(
                    path,
                    box,
                    source,
                    person=labels["person"][index],
                    state=OPEN,
                    iris_centers=iris_centers,
                    gaze_axis=angles_to_axis(*labels["gaze_pitch_yaw"][index]),
                    nominal_yaw_deg=labels["head_yaw"][index],
                )
            else:
                yield EyeAnnotation(path, box, source, iris_centers=iris_centers)


def _read_pointing04_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    """The subjects look at a marker at each pan and tilt, which labels real gaze far from the lens."""
    if not (directory := data_directory / layout.POINTING04_DIRECTORY).exists():
        return
    for sample in readers.read_pointing04(directory):
        is_in_range = abs(sample.pan_deg) <= _MAX_PAN_DEG and abs(sample.tilt_deg) <= _MAX_TILT_DEG
        if is_in_range and sample.person <= readers.LAST_TRAINING_PERSON_POINTING04:
            axis = angles_to_axis(sample.tilt_deg, sample.pan_deg)
            yield EyeAnnotation(sample.path, sample.box, DatasetName.POINTING04, person=sample.person, gaze_axis=axis)


def _read_unlabeled_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    """FairFace adds eyes of every group, both as open examples and to render into."""
    if (data_directory / layout.FAIRFACE_DIRECTORY).exists():
        for image in box_annotations.read_fairface_images(data_directory):
            yield EyeAnnotation(image.path, image.boxes[0].corners, image.dataset_name, image.gray)


def _read_blink_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    if (data_directory / layout.BLINKS_DIRECTORY).exists():
        for image in box_annotations.read_blink_frames(data_directory):
            state = CLOSED if image.has_closed_eyes else None
            yield EyeAnnotation(image.path, image.boxes[0].corners, image.dataset_name, image.gray, state=state)


def _read_atlas_tiles(data_directory: Path, face_tiles: np.ndarray) -> Iterator[np.ndarray]:
    """The atlas has no faces, so an eye takes the median width and head pose of `face_tiles` at its nominal yaw."""
    if not (directory := data_directory / layout.COLUMBIA_EYES_DIRECTORY).exists():
        return
    atlas, size_px = readers.read_gray(directory / layout.EYE_ATLAS_FILE), _ATLAS_TILE_SIZE_PX
    crops = atlas.reshape(len(atlas) // size_px, size_px, -1, size_px).swapaxes(1, 2).reshape(-1, size_px, size_px)
    with np.load(readers.require_path(directory / layout.CROP_LABELS_FILE)) as archive:
        labels = dict(archive)
    mirror_signs = np.where(labels["is_image_left"], 1, -1)
    nominal_yaws_deg = mirror_signs * labels["head_yaw"]
    for yaw_deg in np.intersect1d(nominal_yaws_deg, face_tiles["nominal_yaw_deg"]):
        references = face_tiles[face_tiles["nominal_yaw_deg"] == yaw_deg]
        eye_width_mm = np.nanmedian(references["contour_mm"][:, 3, 0] - references["contour_mm"][:, 0, 0])
        pose = np.median([matrix_to_euler(rotation) for rotation in references["head_rotation"]], axis=0)
        indices = np.flatnonzero(nominal_yaws_deg == yaw_deg)
        tiles = allocate_tiles(len(indices), ATLAS_SOURCE)
        tiles["person"], tiles["nominal_yaw_deg"] = labels["person"][indices], yaw_deg
        tiles["state"], tiles["head_rotation"] = STATE_LABELS[OPEN], euler_to_matrix(pose)
        for tile, index in zip(tiles, indices, strict=True):
            crop = np.ascontiguousarray(crops[index, :, :: mirror_signs[index]])
            tile["pixels"] = resize_to_tile(crop, _ATLAS_TILE_EYE_WIDTHS * eye_width_mm)
            tile["gaze_axis"] = angles_to_axis(*labels["gaze_pitch_yaw"][index] * (1, mirror_signs[index]))
        yield tiles


def _read_cew_tiles(data_directory: Path) -> Iterator[np.ndarray]:
    """CEW does not say which eye a crop shows, so half of the tiles have the outer corner on the right."""
    if not (path := data_directory / layout.EYE_CROPS_FILE).exists():
        return
    with np.load(path) as archive:
        for name, state, gap_mm in (("open", OPEN, np.nan), ("closed", CLOSED, 0)):
            tiles = allocate_tiles(len(archive[name]), CEW_SOURCE)
            tiles["pixels"] = [resize_to_tile(crop, _CEW_WIDTH_MM) for crop in archive[name]]
            tiles["state"], tiles["gap_mm"] = STATE_LABELS[state], gap_mm
            yield tiles

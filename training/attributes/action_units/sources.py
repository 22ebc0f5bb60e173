"""Reads the faces that train the action unit classifier, and their partial labels."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvface.attributes.mouth import compute_mouth_opening
from mvface.face import ACTION_UNITS
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import LANDMARK_COUNT, Box
from mvface.model_bundle import ModelBundle
from mvface.training.datasets import box_annotations, layout, readers
from mvface.training.datasets.action_unit_labels import UNKNOWN, select_ckplus_units
from mvface.training.datasets.layout import OCCLUDED_DATASETS, DatasetName
from mvface.training.datasets.readers import LabeledFace

_NEUTRAL_UNITS = dict.fromkeys(ACTION_UNITS, 0)
_MIN_CONFIDENCE = 0.5
# Thresholds on `Face.mouth_opening`.
_MAX_CLOSED_OPENING = 0.02
_MIN_PARTED_OPENING = 0.07
_MIN_STRETCHED_OPENING = 0.3


class SourceFace(NamedTuple):
    """A face with the landmarks of a fit.

    Attributes:
        face: The image and the model-labelled landmarks.
        labels: For each of `ACTION_UNITS`, 1, 0 or `UNKNOWN`.
        person_key: Equal for all faces of one person, where the dataset identifies persons.
    """

    face: LabeledFace
    labels: np.ndarray
    person_key: int


class _Annotation(NamedTuple):
    path: Path
    box: Box
    person: object
    label_by_unit: dict[int, int]
    gray: np.ndarray | None = None


def read_source_faces(
    data_directory: Path, dataset_name: DatasetName, max_count: int, models: ModelBundle, rng: np.random.Generator
) -> list[SourceFace]:
    """Fit at most `max_count` random training faces of a dataset, and return the confident fits.

    The list is empty if `data_directory` lacks the dataset.
    """
    annotations = list(_read_annotations(data_directory, dataset_name))
    sources = []
    for index in rng.permutation(len(annotations))[:max_count]:
        path, box, person, label_by_unit, gray = annotations[index]
        gray = readers.read_gray(path) if gray is None else gray
        fit = models.aligner.initialize_fit(gray, box)
        if fit.confidence < _MIN_CONFIDENCE:
            continue
        labeled = np.ones(LANDMARK_COUNT, bool)
        visible = fit.point_confidence if dataset_name in OCCLUDED_DATASETS else labeled
        if dataset_name not in (DatasetName.CKPLUS, *OCCLUDED_DATASETS):
            _, _, mm_per_unit = models.pose.estimate_pose(fit, CameraIntrinsics.from_image(gray, None))
            label_by_unit = _add_mouth_labels(label_by_unit, compute_mouth_opening(fit.model_points, mm_per_unit))
        face = LabeledFace(path, fit.points, labeled, visible, cached_image=gray, dataset_name=dataset_name)
        labels = np.array([label_by_unit.get(unit, UNKNOWN) for unit in ACTION_UNITS], np.int8)
        sources.append(SourceFace(face, labels, zlib.crc32(f"{dataset_name} {person}".encode())))
    return sources


def _add_mouth_labels(label_by_unit: dict[int, int], mouth_opening: float) -> dict[int, int]:
    """Model-label lips part (25), jaw drop (26) and mouth stretch (27) where `mouth_opening` leaves no doubt."""
    if mouth_opening < _MAX_CLOSED_OPENING:
        return label_by_unit | {25: 0, 26: 0, 27: 0}
    if mouth_opening < _MIN_PARTED_OPENING:
        return label_by_unit | {25: UNKNOWN, 27: 0}
    if label_by_unit == _NEUTRAL_UNITS:  # the subject is smiling or talking, despite the instructions
        return {}
    if label_by_unit.get(27) and mouth_opening < _MIN_STRETCHED_OPENING:  # the start or the end of a yawn
        return label_by_unit | {25: 1, 27: UNKNOWN}
    return label_by_unit | {25: 1}


def _read_annotations(data_directory: Path, dataset_name: DatasetName) -> Iterator[_Annotation]:
    directory = data_directory / layout.CROP_TRAIN_DIRECTORIES.get(dataset_name, dataset_name)
    if not directory.exists():
        return
    if dataset_name is DatasetName.POINTING04:
        for sample in readers.read_pointing04(directory):
            if sample.person <= readers.LAST_TRAINING_PERSON_POINTING04:
                yield _Annotation(sample.path, sample.box, sample.person, _NEUTRAL_UNITS)
    elif dataset_name is DatasetName.BLINKS:  # neutral faces with closing eyes, which are not tightened lids (7)
        for frame in box_annotations.read_blink_frames(data_directory):
            yield _Annotation(frame.path, frame.boxes[0].corners, frame.path.name[:6], _NEUTRAL_UNITS, frame.gray)
    else:
        paths, labels = readers.read_crop_labels(directory)
        persons = labels.get("person", labels.get("recording", labels["name"]))
        for index, path in enumerate(paths):
            if (label_by_unit := _get_crop_labels(dataset_name, labels, index)) is not None:
                yield _Annotation(path, tuple(labels["box"][index].tolist()), persons[index], label_by_unit)


def _get_crop_labels(dataset_name: DatasetName, labels: dict[str, np.ndarray], index: int) -> dict[int, int] | None:
    """Return what the dataset's `labels` imply about the units of face `index`, or None to exclude the face."""
    match dataset_name:
        case DatasetName.CKPLUS:
            row = select_ckplus_units(labels["action_units"][index], ACTION_UNITS)
            return None if (row == UNKNOWN).all() else dict(zip(ACTION_UNITS, row.tolist(), strict=True))
        case DatasetName.COLUMBIA:  # a blanked lower face has the same labels as a neutral one
            return _NEUTRAL_UNITS
        case DatasetName.GENKI:
            return {12: int(labels["smile"][index])}
        case DatasetName.YAWDD:
            return {12: 0, 27: 1} if labels["yawn"][index] else {27: 0}
    return {}  # occluded faces, whose only labels are those that visibility implies

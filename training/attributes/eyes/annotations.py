"""Reads the training faces with whichever labels their eyes have. Each set is optional."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mvface.attributes.eye_network import CLOSED, OPEN, UNREADABLE
from mvface.geometry.landmarks import compute_bounding_box
from mvface.geometry.rotation import angles_to_axis
from mvface.training.attributes.eyes.tiles import EyeAnnotation
from mvface.training.core.digest import hash_arrays
from mvface.training.datasets import annotation_files, box_annotations, layout, readers
from mvface.training.datasets.box_annotations import BoxAnnotatedImage
from mvface.training.datasets.layout import CROP_TRAIN_DIRECTORIES, DatasetName

_CROP_DATASETS = (
    DatasetName.COLUMBIA,
    DatasetName.CKPLUS,
    DatasetName.GENKI,
    DatasetName.INFRARED,
    DatasetName.SUNGLASSES,
)
_MAX_GAZE_PAN_DEG, _MAX_TILT_DEG = 60, 30
_STATE_BY_LID_LABEL = {"closed": CLOSED, "down": OPEN, "narrow": OPEN, "hidden": UNREADABLE}


def has_gaze_labels(data_directory: Path) -> bool:
    """Return whether `data_directory` contains Columbia's training faces."""
    return (data_directory / CROP_TRAIN_DIRECTORIES[DatasetName.COLUMBIA] / layout.CROP_LABELS_FILE).exists()


def read_eye_annotations(data_directory: Path) -> list[EyeAnnotation]:
    """Return the faces of the training sets in `data_directory`."""
    return [
        *_read_landmark_annotations(data_directory),
        *_read_crop_annotations(data_directory),
        *_read_pointing04_annotations(data_directory),
        *_read_unlabeled_annotations(data_directory),
        *_read_blink_annotations(data_directory),
        *_read_lid_annotations(data_directory),
    ]


def hash_annotations(annotations: list[EyeAnnotation]) -> str:
    """Return a digest of the labels and the file sizes of `annotations`."""

    def list_arrays(annotation: EyeAnnotation) -> list[np.ndarray]:
        points = annotation.labeled_face.points if annotation.labeled_face else None
        labels = annotation.box, points, annotation.state, annotation.iris_centers, annotation.gaze_axis
        return [np.array(label, float) for label in (annotation.path.stat().st_size, *labels)]

    return hash_arrays(array for annotation in annotations for array in list_arrays(annotation))


def read_textures(data_directory: Path) -> list[BoxAnnotatedImage]:
    """Return the images without faces in `data_directory`, or one of noise if there are none."""
    directory = data_directory / layout.BACKGROUNDS_DIRECTORY
    if directory.exists() and (paths := readers.list_images(directory)):
        return [BoxAnnotatedImage(path, readers.read_gray(path), [], DatasetName.BACKGROUNDS) for path in paths]
    noise = np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8)
    return [BoxAnnotatedImage(directory, noise, [], DatasetName.BACKGROUNDS)]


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
        if abs(sample.tilt_deg) <= _MAX_TILT_DEG and sample.person <= readers.LAST_TRAINING_PERSON_POINTING04:
            axis = angles_to_axis(sample.tilt_deg, sample.pan_deg) if abs(sample.pan_deg) <= _MAX_GAZE_PAN_DEG else None
            yield EyeAnnotation(
                sample.path, sample.box, DatasetName.POINTING04, person=sample.person, state=OPEN, gaze_axis=axis
            )


def _read_unlabeled_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    """FairFace adds eyes of every group, both as open examples and to render into."""
    if (data_directory / layout.FAIRFACE_DIRECTORY).exists():
        for image in box_annotations.read_fairface_images(data_directory):
            yield EyeAnnotation(image.path, image.boxes[0].corners, image.dataset_name, image.gray)


def _read_blink_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    if (data_directory / layout.BLINKS_DIRECTORY).exists():
        for image in box_annotations.read_blink_frames(data_directory):
            state = CLOSED if image.has_closed_eyes else None if image.is_blinking else OPEN
            yield EyeAnnotation(image.path, image.boxes[0].corners, image.dataset_name, image.gray, state=state)


def _read_lid_annotations(data_directory: Path) -> Iterator[EyeAnnotation]:
    if (directory := data_directory / layout.LIDS_TRAIN_DIRECTORY).exists():
        for path, label in readers.read_lid_states(directory).items():
            yield EyeAnnotation(path, readers.LIDS_BOX, DatasetName.LIDS, state=_STATE_BY_LID_LABEL[label])

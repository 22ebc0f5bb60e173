"""The training data found at one DATA path. Only faces with 68 landmarks are required."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from mvface.errors import DataError
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.training.datasets import annotation_files, box_annotations, label_file, layout, readers, unlabeled_media
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.pseudo_3d_labels import add_pseudo_3d_labels
from mvface.training.datasets.readers import LabeledFace
from mvface.utils.formatting import format_count

_MIN_FACE_COUNT = 20
_MAX_VALIDATION_FRACTION = 0.25
_MAX_UNCROPPED_IMAGE_SIZE_PX = 640
_MAX_CROPPED_FACE_SIZE_PX = 200  # no stage uses a higher resolution
_CROP_SIZE_RATIO = 3.0  # relative to the face size
_MAX_SCENE_SHORT_SIDE_PX = 450
# Oversamples the conditions that the human labels lack, and undersamples the datasets with few subjects.
_SAMPLING_WEIGHT_BY_DATASET = {
    DatasetName.MASKS: 2.5,
    DatasetName.SUNGLASSES: 3.0,
    DatasetName.YAWDD: 4.0,
    DatasetName.POINTING04: 0.5,
    DatasetName.COLUMBIA: 0.5,
}
_FALLBACK_BY_OPTIONAL_DATASET = {
    layout.AFLW_TRAIN_DIRECTORY: "head pose and depth come from a generic head, and all occlusion is synthetic",
    layout.FDDB_TRAIN_DIRECTORY: "the detector trains on the labeled images, so label every face in them",
    layout.BACKGROUNDS_DIRECTORY: "negatives are cropped from the background of the face images",
    layout.LIDS_TRAIN_DIRECTORY: "lowered eyelids are only synthetic",
    layout.EYE_CROPS_FILE: "closed eyes are mostly synthetic",
}


class TrainingData:
    """Reads every landmark label and its image on construction, so that errors are reported before training.

    Args:
        path: A data directory or a dlib XML file.

    Attributes:
        path: The argument.
        directory: The directory that the paths in a label file are relative to.
        faces: The human-labeled training faces, with their images cached.
        validation_faces: The held-out faces.

    Raises:
        DataError: A label or image is invalid, or there are too few faces.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.directory = path.parent if path.is_file() else path
        has_aflw = self._has_dataset(layout.AFLW_TRAIN_DIRECTORY)
        self._uncropped_faces = annotation_files.read_training_faces(path)
        if has_aflw:
            self._uncropped_faces += readers.read_aflw(path / layout.AFLW_TRAIN_DIRECTORY)
        faces = annotation_files.read_all(_cache_image, self._uncropped_faces)
        if len(faces) < _MIN_FACE_COUNT:
            raise DataError(
                f"{path} contains {format_count(len(faces), 'labeled face')} outside test directories and clips, and "
                f"training needs {_MIN_FACE_COUNT}: pass a directory of images with .pts files, or a dlib XML file"
            )
        if not has_aflw:
            faces = add_pseudo_3d_labels(faces)
        self.faces, self.validation_faces = _split_faces(faces)

    def describe_missing_datasets(self) -> list[str]:
        """Return a message for each optional dataset that is absent, naming its fallback."""
        return [
            f"with no {name}, {fallback}"
            for name, fallback in _FALLBACK_BY_OPTIONAL_DATASET.items()
            if not self._has_dataset(name)
        ]

    @cached_property
    def digest(self) -> str:
        """The hash of the human-labeled faces and the sources of negatives, which every component depends on."""
        return readers.hash_labels(self.faces + self.validation_faces) + box_annotations.hash_images(
            self.scenes + self.backgrounds
        )

    @cached_property
    def scenes(self) -> list[BoxAnnotatedImage]:
        """Uncropped images with a box for every face: FDDB, or else the landmark-labeled images."""
        if self._has_dataset(layout.FDDB_TRAIN_DIRECTORY):
            return box_annotations.read_fddb_images(self.path)
        shapes_by_path = defaultdict(list)
        for face in self._uncropped_faces:
            shapes_by_path[face.path].append(face.points)
        dataset_by_path = {face.path: face.dataset_name for face in self.faces}
        return [_read_scene(path, shapes_by_path[path], name) for path, name in dataset_by_path.items()]

    @cached_property
    def head_pose_images(self) -> list[BoxAnnotatedImage]:
        """The Pointing'04 training images, if present."""
        if not self._has_dataset(layout.POINTING04_DIRECTORY):
            return []
        return box_annotations.read_pointing04_images(self.path)

    @cached_property
    def portraits(self) -> list[BoxAnnotatedImage]:
        """The face crops with one box each, in which other faces may be unannotated: FairFace and the crop datasets."""
        images = []
        if self._has_dataset(layout.FAIRFACE_DIRECTORY):
            images += box_annotations.read_fairface_images(self.path)
        for dataset_name, directory in layout.CROP_TRAIN_DIRECTORIES.items():
            if self._has_dataset(directory):
                images += box_annotations.read_crop_images(self.path, dataset_name)
        return images

    def read_images_without_landmarks(self) -> list[BoxAnnotatedImage]:
        """Return the images to pseudo-label."""
        scenes = self.scenes if self._has_dataset(layout.FDDB_TRAIN_DIRECTORY) else []
        images = self.portraits + scenes + self.head_pose_images
        if self._has_dataset(layout.BLINKS_DIRECTORY):
            images += box_annotations.read_blink_frames(self.path)
        return images + unlabeled_media.read_unlabeled_media(self.directory / layout.UNLABELED_DIRECTORY)

    def read_faces_with_pseudo_labels(self, label_path: Path) -> list[LabeledFace]:
        """Return `faces` with the visibility that the label file `label_path` estimates, then its pseudo-labeled faces.

        Raises:
            DataError: The file is invalid, or does not match the images.
        """
        entries = label_file.read_label_file(label_path, self.directory)
        # The key includes the landmarks, since an image can contain several faces.
        visible_by_key = {(entry.path, entry.points.tobytes()): entry.visible for entry in entries}
        faces = [
            replace(face, visible=visible_by_key.get((face.path, face.points.tobytes()), face.visible))
            for face in self.faces
        ]
        for face in label_file.attach_images([entry for entry in entries if entry.is_pseudo_labeled]):
            weight = _SAMPLING_WEIGHT_BY_DATASET.get(face.dataset_name, 1.0)
            faces.append(_cache_image(replace(face, sampling_weight=weight)))
        return faces

    @cached_property
    def backgrounds(self) -> list[BoxAnnotatedImage]:
        """The training images that contain no face, if present."""
        if not self._has_dataset(layout.BACKGROUNDS_DIRECTORY):
            return []
        paths = readers.list_images(self.path / layout.BACKGROUNDS_DIRECTORY)
        return [
            _read_scene(path, [], DatasetName.BACKGROUNDS) for path in paths if not readers.is_validation_image(path)
        ]

    def _has_dataset(self, relative_path: str) -> bool:
        return (self.path / relative_path).exists()


def _split_faces(faces: list[LabeledFace]) -> tuple[list[LabeledFace], list[LabeledFace]]:
    """Return the training and the validation faces."""
    is_validation = np.array([readers.is_validation_image(face.path) for face in faces])
    if not 0 < is_validation.mean() < _MAX_VALIDATION_FRACTION:  # names such as me_01 and me_02 hash as one image
        is_validation = np.arange(len(faces)) % readers.VALIDATION_STRIDE == 0
    return [faces[i] for i in np.flatnonzero(~is_validation)], [faces[i] for i in np.flatnonzero(is_validation)]


def _downscale_image(image: np.ndarray, points: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    if scale >= 1:
        return image.copy(), points
    size_px = [max(round(length * scale), 1) for length in image.shape[::-1]]
    scaled_points = (points + 0.5) * np.divide(size_px, image.shape[::-1]) - 0.5
    return cv2.resize(image, size_px, interpolation=cv2.INTER_AREA), scaled_points.astype(np.float32)


def _cache_image(face: LabeledFace) -> LabeledFace:
    """Load the image, cropping a large one to the face so that thousands fit in memory.

    Cropping transforms only `points`, so AFLW2000, which is read with `points_3d`, is never cropped.
    """
    image = face.load_validated_gray_image()
    if max(image.shape) <= _MAX_UNCROPPED_IMAGE_SIZE_PX or face.dataset_name is DatasetName.AFLW2000:
        return replace(face, cached_image=image)
    box = SquareBox.from_points(face.points)
    crop_box = box._replace(size_px=_CROP_SIZE_RATIO * box.size_px)
    left, top, right, bottom = (max(round(coordinate), 0) for coordinate in crop_box.corners)
    points = face.points - np.array([left, top], np.float32)
    crop, points = _downscale_image(image[top:bottom, left:right], points, _MAX_CROPPED_FACE_SIZE_PX / box.size_px)
    return replace(face, points=points, cached_image=crop)


def _read_scene(path: Path, shapes: list[np.ndarray], dataset_name: DatasetName) -> BoxAnnotatedImage:
    image = readers.read_gray(path)
    scale = _MAX_SCENE_SHORT_SIDE_PX / min(image.shape)
    image, scaled_shapes = _downscale_image(image, np.reshape(shapes, (-1, LANDMARK_COUNT, 2)), scale)
    return BoxAnnotatedImage(path, image, [SquareBox.from_points(points) for points in scaled_shapes], dataset_name)

"""Record types and readers for the datasets in `layout`."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mvface.errors import DataError
from mvface.geometry.landmarks import LANDMARK_COUNT, Box
from mvface.sources.images.decoding import read_image
from mvface.sources.paths import is_image_file, list_directory
from mvface.sources.video.source import VideoSource
from mvface.training.core.digest import hash_arrays
from mvface.training.datasets import layout
from mvface.training.datasets.layout import DatasetName
from mvface.training.geometry.head_geometry import impute_hidden_landmarks

LAST_TRAINING_PERSON_POINTING04 = 8
BLINK_TRAINING_SUBJECTS = range(8)
BLINK_TEST_SUBJECTS = range(11, 10**6)
LIDS_BOX = (30, 45, 194, 215)  # the faces are aligned crops
VALIDATION_STRIDE = 16  # one image in this many is held out for validation
_MAX_RELIABLE_ANGLE_DEG = 99
_MIN_FRACTION_INSIDE_IMAGE = 0.4


@dataclass(frozen=True)
class LabeledFace:
    """A face with 68 landmarks.

    Attributes:
        path: The image or video file.
        points: (68, 2) landmarks in pixels, with unlabeled ones imputed.
        labeled: (68,) bool, false where `points` is imputed.
        visible: (68,) probability that each landmark is visible: 0 where it is unlabeled or occluded.
        points_3d: (68, 3) landmarks in pixels, with z toward the camera, if known.
        pitch_yaw_roll_deg: The head pose, in the convention of `mvface.geometry.rotation`, if known.
        cached_image: The grayscale image that `points` refers to, which may be a video frame or a crop of the file.
        dataset_name: The dataset of the image. Use this, not the presence of a label, to tell datasets apart.
        is_pseudo_labeled: Whether a model produced `points`.
        has_occlusion_flags: Whether the dataset labels occlusion. If not, occluded landmarks count as visible.
        frame_index: The zero-based frame, if `path` is a video.
        sampling_weight: The relative frequency with which training samples this face.
    """

    path: Path
    points: np.ndarray
    labeled: np.ndarray
    visible: np.ndarray
    points_3d: np.ndarray | None = None
    pitch_yaw_roll_deg: np.ndarray | None = None
    cached_image: np.ndarray | None = None
    dataset_name: DatasetName = DatasetName.ANNOTATION_FILES
    is_pseudo_labeled: bool = False
    has_occlusion_flags: bool = False
    frame_index: int | None = None
    sampling_weight: float = 1.0

    @classmethod
    def from_points(cls, path: Path, points: np.ndarray) -> LabeledFace:
        """Return a face in the image at `path` whose `points` are all labeled and visible."""
        all_true = np.ones(LANDMARK_COUNT, bool)
        return cls(path, points, all_true, all_true)

    def load_gray_image(self) -> np.ndarray:
        """Return the grayscale image, from `cached_image` or the file."""
        return read_gray(self.path) if self.cached_image is None else self.cached_image

    def load_validated_gray_image(self) -> np.ndarray:
        """Return the grayscale image. Raises `DataError` if most landmarks lie outside it."""
        image = self.load_gray_image()
        if are_points_inside(self.points, image).mean() < _MIN_FRACTION_INSIDE_IMAGE:
            height, width = image.shape
            raise DataError(f"{self.path} is {width}x{height}, and most of its landmarks lie outside the image")
        return image

    @property
    def has_pose(self) -> bool:
        """Whether `pitch_yaw_roll_deg` is present and within the range where the labels are reliable."""
        angles = self.pitch_yaw_roll_deg
        return angles is not None and bool(np.abs(angles).max() <= _MAX_RELIABLE_ANGLE_DEG)


@dataclass(frozen=True)
class Scene:
    """The image at `path`, with `boxes` for its faces in its dataset's box convention."""

    path: Path
    boxes: list[Box]


@dataclass(frozen=True)
class HeadPoseSample:
    """A Pointing'04 image: its subject's id (`person`), the dataset's tilt and pan angles, and the face's `box`."""

    path: Path
    person: int
    tilt_deg: int
    pan_deg: int
    box: Box


def are_points_inside(points: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return a mask of the (n, 2) `points` that lie inside the grayscale `image`."""
    return ((points >= 0) & (points < image.shape[::-1])).all(axis=1)


def require_path(path: Path) -> Path:
    """Return `path`. Raises `DataError` if it does not exist."""
    if not path.exists():
        raise DataError(f"{path} is missing; docs/training.md describes the layout of the data directory")
    return path


def read_gray(path: Path) -> np.ndarray:
    """Read the image at `path` as grayscale. Raises `SourceError` if it cannot be decoded."""
    return read_image(path, grayscale=True)


def read_gray_frames(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index and the grayscale image of each frame of the video at `path`."""
    with closing(VideoSource(path)) as source:
        for frame_index, frame in enumerate(source.read_frames()):
            yield frame_index, cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)


def read_rows(path: Path) -> list[dict[str, str]]:
    """Read the CSV file at `path` as one dict per row. Raises `DataError` if it is missing."""
    with require_path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def list_images(directory: Path) -> list[Path]:
    """Return the sorted image files in `directory`. Raises `DataError` if it is missing."""
    return sorted(filter(is_image_file, list_directory(require_path(directory))))


def read_aflw(directory: Path) -> list[LabeledFace]:
    """Read the AFLW2000 split in `directory`. Raises `DataError` if a file is missing."""
    paths, labels = read_crop_labels(directory)
    columns = [labels[key] for key in ("points", "occlusion", "points_3d", "pitch_yaw_roll")]
    faces = []
    for path, points, occlusion, points_3d, angles_deg in zip(paths, *columns, strict=True):
        labeled = np.isfinite(points).all(axis=1)
        faces.append(
            LabeledFace(
                path,
                impute_hidden_landmarks(points, labeled, points_3d),
                labeled,
                visible=labeled & (occlusion == 0),
                points_3d=points_3d,
                pitch_yaw_roll_deg=angles_deg,
                dataset_name=DatasetName.AFLW2000,
                has_occlusion_flags=True,
            )
        )
    return faces


def read_crop_labels(directory: Path) -> tuple[list[Path], dict[str, np.ndarray]]:
    """Return the image of each labeled face of the crop dataset in `directory`, and the label arrays by name."""
    path_by_name = {path.stem: path for path in list_images(directory)}
    with np.load(require_path(directory / layout.CROP_LABELS_FILE)) as archive:
        labels = dict(archive)
    if missing_names := set(labels["name"]) - path_by_name.keys():
        raise DataError(f"{directory} has labels for {min(missing_names)} but no image of that name")
    return [path_by_name[name] for name in labels["name"]], labels


def read_fddb(directory: Path) -> list[Scene]:
    """Read the FDDB split in `directory`. Its boxes span from the crown to the chin."""
    boxes_by_file: dict[str, list[Box]] = defaultdict(list)
    for row in read_rows(directory / layout.FDDB_BOXES_FILE):
        boxes_by_file[row["file"]].append((float(row["x0"]), float(row["y0"]), float(row["x1"]), float(row["y1"])))
    return [Scene(path, boxes_by_file[path.name]) for path in list_images(directory)]


def read_pointing04(directory: Path) -> list[HeadPoseSample]:
    """Read every subject of the Pointing'04 dataset in `directory`."""
    samples = []
    for row in read_rows(directory / layout.CSV_LABELS_FILE):
        x, y, width, height = (float(row[key]) for key in ("cx", "cy", "w", "h"))
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        path = directory / row["file"]
        samples.append(HeadPoseSample(path, int(row["person"]), int(row["tilt"]), int(row["pan"]), box))
    return samples


def read_lid_states(directory: Path) -> dict[Path, str]:
    """Return the state of each face in the split `directory`: `closed`, `down`, `narrow` or `hidden`."""
    return {directory / row["file"]: row["state"] for row in read_rows(directory / layout.CSV_LABELS_FILE)}


def list_blink_clips(data_directory: Path, subject_ids: range) -> list[Path]:
    """Return the blink clips of `subject_ids`. A clip's file name starts with its subject's id, in six digits."""
    paths = sorted(require_path(data_directory / layout.BLINKS_DIRECTORY).glob("*.mp4"))
    return [path for path in paths if int(path.name[:6]) in subject_ids]


def is_validation_image(path: Path) -> bool:
    """Return whether `path` is held out. Faces cropped from one image (`name_1`, `name_2`) get the same result."""
    stem = path.stem.removesuffix("_mirror")  # the suffix of flipped images in dlib's copy of 300-W
    image_name, _, face_index = stem.rpartition("_")
    key = image_name if image_name and len(face_index) <= 2 else stem
    return zlib.crc32(key.encode()) % VALIDATION_STRIDE == 0


def hash_labels(faces: list[LabeledFace]) -> str:
    """Return a digest of the labels, sampling weights and images of `faces`."""

    def list_arrays(face: LabeledFace) -> list[np.ndarray]:
        scalars = np.array([face.sampling_weight, face.is_pseudo_labeled])
        return [face.points[face.labeled], face.visible, scalars, face.load_gray_image()]

    return hash_arrays(array for face in faces for array in list_arrays(face))

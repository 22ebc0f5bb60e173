"""Locations and cached readers of the test sets."""

import itertools
from collections.abc import Sized
from functools import cached_property
from pathlib import Path

from mvface.errors import DataError
from mvface.sources.paths import is_video_file
from mvface.training.datasets import annotation_files, readers
from mvface.training.datasets.annotation_files import LabeledClip
from mvface.training.datasets.layout import (
    AFLW_TEST_DIRECTORY,
    BLINKS_DIRECTORY,
    FDDB_TEST_DIRECTORY,
    POINTING04_DIRECTORY,
    VIDEO_DIRECTORY,
)
from mvface.training.datasets.readers import HeadPoseSample, LabeledFace, Scene


class EvaluationData:
    """The test sets under one path. Each is read on first use, and shared by all protocols and predictors.

    Accessing a test set raises `DataError` if it is missing or invalid.

    Attributes:
        path: A data directory, or a dlib XML file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def has_directories(self, *directories: str) -> bool:
        """Return whether all `directories`, relative to `path`, exist."""
        return all((self.path / directory).exists() for directory in directories)

    def require_nonempty[Items: Sized](self, items: Items, description: str) -> Items:
        """Return `items`, or raise a `DataError` that names `description` if it is empty."""
        if not items:
            raise DataError(f"{self.path} contains no {description}; see docs/training.md for the supported layouts")
        return items

    @property
    def has_landmark_sets(self) -> bool:
        """Whether there are images with 68-point labels."""
        return bool(self._unvalidated_landmark_sets)

    @property
    def has_labeled_clips(self) -> bool:
        """Whether there are videos in the 300-VW layout."""
        return bool(self._clip_directories)

    @property
    def has_blink_videos(self) -> bool:
        """Whether there are blink videos of test subjects."""
        return self.has_directories(BLINKS_DIRECTORY) and bool(self._blink_videos)

    @cached_property
    def landmark_sets(self) -> dict[str, list[LabeledFace]]:
        """Faces with 68-point labels, by set name. Every image is validated first, so all errors appear at once."""
        sets = self.require_nonempty(self._unvalidated_landmark_sets, "labeled images")
        annotation_files.read_all(lambda face: face.load_validated_gray_image().shape, itertools.chain(*sets.values()))
        return sets

    @cached_property
    def labeled_clips(self) -> list[LabeledClip]:
        """Videos with per-frame 68-point labels."""
        directories = self.require_nonempty(self._clip_directories, "video with an 'annot' directory beside it")
        return annotation_files.read_all(annotation_files.read_clip, directories)

    @cached_property
    def aflw2000_faces(self) -> list[LabeledFace]:
        """AFLW2000 test faces, with 3D points, head pose and occlusion flags."""
        return readers.read_aflw(self.path / AFLW_TEST_DIRECTORY)

    @cached_property
    def fddb_scenes(self) -> list[Scene]:
        """FDDB test images, with their face boxes."""
        return readers.read_fddb(self.path / FDDB_TEST_DIRECTORY)

    @cached_property
    def pointing04_samples(self) -> list[HeadPoseSample]:
        """Pointing'04 images of the test subjects."""
        samples = readers.read_pointing04(self.path / POINTING04_DIRECTORY)
        return [sample for sample in samples if sample.person > readers.LAST_TRAINING_PERSON_POINTING04]

    @property
    def blink_videos(self) -> list[Path]:
        """Videos of the test subjects, each with a CSV file of blink labels."""
        return self.require_nonempty(self._blink_videos, "blink clips of test subjects")

    @cached_property
    def unlabeled_videos(self) -> list[Path]:
        """Videos for timing. The list is empty if the directory contains none."""
        return sorted(filter(is_video_file, readers.require_path(self.path / VIDEO_DIRECTORY).iterdir()))

    @cached_property
    def _unvalidated_landmark_sets(self) -> dict[str, list[LabeledFace]]:
        return annotation_files.read_test_sets(self.path)

    @cached_property
    def _clip_directories(self) -> list[list[Path]]:
        return annotation_files.list_clip_directories(self.path)

    @cached_property
    def _blink_videos(self) -> list[Path]:
        return readers.list_blink_clips(self.path, readers.BLINK_TEST_SUBJECTS)

"""Renders augmented faces, fits them as the engine would, and extracts the action unit classifier's examples."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvface.attributes.action_units import extract_features
from mvface.face import ACTION_UNITS
from mvface.geometry.camera import CameraIntrinsics
from mvface.geometry.landmarks import MIRROR_INDICES, compute_bounding_box
from mvface.model_bundle import ModelBundle
from mvface.training.attributes.action_units.cells import CELL_WEIGHTS
from mvface.training.attributes.action_units.sources import SourceFace
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.negative_sampler import NegativeSampler, resize_square
from mvface.training.augmentation.photometric import sample_log_uniform
from mvface.training.datasets import layout, readers
from mvface.training.datasets.action_unit_labels import UNKNOWN
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox

_SOURCE_IMAGE_PROBABILITY = 0.08
_LOW_RESOLUTION_PROBABILITY = 0.12
_LOW_RESOLUTION_SIZE_RANGE_PX = (56, 104)  # of the sample, which is twice the face's size
_MIN_CONFIDENCE = 0.3
_MAX_HIDDEN_VISIBILITY, _MIN_VISIBLE_VISIBILITY = 0.25, 0.6  # the mean over a unit's landmarks

# The landmarks on the subject's right half that show each unit.
_BROW, _EYE, _NOSE, _MOUTH = [18, 19, 20, 21], [36, 37, 38, 39, 40, 41], [28, 29, 31], [48, 49, 51, 57, 59, 61, 67]
_LANDMARKS_BY_UNIT = {1: _BROW, 2: _BROW, 4: _BROW, 5: _EYE, 6: _EYE, 7: _EYE, 9: _NOSE}


class Examples(NamedTuple):
    """Arrays with one row per example.

    Attributes:
        features: (examples, 2, features), from `extract_features`.
        labels: (examples, units) 1, 0 or `UNKNOWN`. A unit that is occluded on both halves of the face is 0.
        is_visible: (examples, units), false where the unit is at least partly occluded.
        poses_deg: (examples, 3) estimated pitch, yaw and roll.
        source_indices: (examples,) indices of the source faces.
    """

    features: np.ndarray
    labels: np.ndarray
    is_visible: np.ndarray
    poses_deg: np.ndarray
    source_indices: np.ndarray


class ExampleGenerator:
    """Augments `sources` with head rotation, occlusion and poor image quality, and fits them with `models`."""

    def __init__(self, sources: list[SourceFace], data_directory: Path, models: ModelBundle) -> None:
        self._sources = sources
        self._models = models
        faces = [source.face for source in sources]
        scenes = [
            BoxAnnotatedImage(
                face.path, face.load_gray_image(), [SquareBox.from_points(face.points)], face.dataset_name
            )
            for face in faces
        ]
        depth_regressor = DepthRegressor(readers.read_aflw(data_directory / layout.AFLW_TRAIN_DIRECTORY))
        self._augmenter = Augmenter(faces, depth_regressor, NegativeSampler([], scenes))

    def generate_examples(self, source_indices: np.ndarray, rng: np.random.Generator) -> Examples:
        """Return an example for each of `source_indices`, except where the fit fails."""
        rows = []
        for source_index in source_indices.tolist():
            image, points, visible = self._render_face(source_index, rng)
            fit = self._models.aligner.initialize_fit(image, compute_bounding_box(points))
            if fit.confidence >= _MIN_CONFIDENCE:
                labels, is_visible = apply_occlusion(self._sources[source_index].labels, visible)
                pose, _, _ = self._models.pose.estimate_pose(fit, CameraIntrinsics.from_image(image, None))
                rows.append((extract_features(fit, CELL_WEIGHTS), labels, is_visible, pose, source_index))
        return Examples(*map(np.array, zip(*rows, strict=True)))

    def _render_face(self, source_index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if rng.random() < _SOURCE_IMAGE_PROBABILITY:
            face = self._sources[source_index].face
            return face.load_gray_image(), face.points, face.visible
        sample = self._augmenter.render_sample(self._augmenter.sample_rigid_pose(source_index, rng), rng)
        if rng.random() >= _LOW_RESOLUTION_PROBABILITY:
            return sample.image, sample.points, sample.visible
        size_px = round(sample_log_uniform(rng, *_LOW_RESOLUTION_SIZE_RANGE_PX))
        return resize_square(sample.image, size_px), sample.points * (size_px / len(sample.image)), sample.visible


def apply_occlusion(labels: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `labels` of a face whose landmarks have the visibility `visible`, and a mask of the visible units.

    A hidden unit is labeled 0, so that the classifier reports nothing for it. A partly hidden active unit is unknown.
    """
    halves = np.array([visible, visible[MIRROR_INDICES]], np.float32)
    visibility = np.array([halves[:, _LANDMARKS_BY_UNIT.get(unit, _MOUTH)].mean(axis=1).max() for unit in ACTION_UNITS])
    is_visible = visibility >= _MIN_VISIBLE_VISIBILITY
    labels = np.where(is_visible | (labels == 0), labels, UNKNOWN)
    return np.where(visibility <= _MAX_HIDDEN_VISIBILITY, 0, labels).astype(np.int8), is_visible

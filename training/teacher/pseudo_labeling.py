"""Pseudo-labeling: the teacher's predictions, averaged over scaled and mirrored views, and kept where they agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from mvface.geometry.landmarks import LIPS, LOWER_EYELIDS, MIRROR_INDICES, UPPER_EYELIDS, mirror_points
from mvface.geometry.shape_model import to_image_frame
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox
from mvface.training.datasets.readers import LabeledFace, are_points_inside
from mvface.training.geometry.distances import compute_lip_gap
from mvface.training.geometry.upright_box import compute_box_similarity
from mvface.training.teacher.crops import extract_crop
from mvface.training.teacher.network import LABELED_FLAG, VISIBLE_FLAG, TeacherNetwork

MIN_FACE_SIZE_PX = 44
_ALIGNMENT_PASS_COUNT = 2  # each pass corrects the crop's position, size and roll for the next
_VIEW_SCALES = (0.94, 1.06)
# A pseudo-label is rejected beyond these limits, which are relative to the box size.
_MAX_DISAGREEMENT = 0.015
_MAX_CENTER_OFFSET = 0.35
_MAX_SIZE_RATIO = 1.6
_MIN_FRACTION_INSIDE_IMAGE = 0.6  # of the landmarks
_MIN_TRACKED_LIP_GAP = 0.1  # relative to the box size; tracked lips are reliable only on open mouths
_MIN_YAWN_LIP_GAP = 0.14  # relative to the box size; a smaller one means that the lower lip is inside the mouth
_MIN_LIP_GAP_RATIO = 0.85  # of the predicted gap to the tracked one

type Candidate = tuple[BoxAnnotatedImage, SquareBox]


class Prediction(NamedTuple):
    """The mean over the views of one face.

    Attributes:
        points: (68, 2) landmarks in image pixels.
        flags: (68, 2) probabilities, indexed by `VISIBLE_FLAG` and `LABELED_FLAG`.
        disagreement: The views' mean distance from `points`, relative to the box size.
    """

    points: np.ndarray
    flags: np.ndarray
    disagreement: float


@dataclass(frozen=True)
class PseudoLabeler:
    """Runs `teacher` on `device`, with crops aligned to `mean_shape`. Each method processes one batch."""

    teacher: TeacherNetwork
    mean_shape: np.ndarray
    device: str = "cpu"

    def label_faces(self, candidates: Sequence[Candidate]) -> list[LabeledFace | None]:
        """Return the face at the box of each of `candidates`, or None where the prediction is unreliable."""
        images = [image.gray for image, _ in candidates]
        similarities = np.array([box.similarity for _, box in candidates])
        for _ in range(_ALIGNMENT_PASS_COUNT):
            points, _ = self._predict_views(images, similarities, includes_mirrored=False)
            similarities = self._compute_similarities(points[0])
        predictions = self._predict_faces(images, similarities)
        return [accept_prediction(*pair, prediction) for pair, prediction in zip(candidates, predictions, strict=True)]

    def predict_labeled_faces(self, faces: Sequence[LabeledFace]) -> list[Prediction]:
        """Return the prediction for each of `faces`, from a crop that is aligned to its labels."""
        similarities = self._compute_similarities(np.array([face.points for face in faces]))
        return self._predict_faces([face.load_gray_image() for face in faces], similarities)

    def _compute_similarities(self, shapes: np.ndarray) -> np.ndarray:
        return np.array([compute_box_similarity(self.mean_shape, points) for points in shapes])

    def _predict_faces(self, images: list[np.ndarray], similarities: np.ndarray) -> list[Prediction]:
        scales = np.array([(scale, scale, 1, 1) for scale in _VIEW_SCALES], np.float32)
        views = [self._predict_views(images, similarities * scale, includes_mirrored=True) for scale in scales]
        view_points, view_flags = map(np.concatenate, zip(*views, strict=True))
        points, flags = view_points.mean(axis=0), view_flags.mean(axis=0)
        distances_px = np.linalg.norm(view_points - points, axis=3).mean(axis=0)
        disagreements_px = np.average(distances_px, axis=1, weights=flags[..., LABELED_FLAG])
        sizes_px = np.hypot(*similarities[:, :2].T)
        return list(map(Prediction, points, flags, disagreements_px / sizes_px, strict=True))

    @torch.no_grad()
    def _predict_views(
        self, images: list[np.ndarray], similarities: np.ndarray, includes_mirrored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the landmarks in image pixels and the flag probabilities, both (views, faces, landmarks, 2)."""
        size_px = self.teacher.crop_size_px
        crops, crops_to_image = zip(
            *(extract_crop(*pair, size_px) for pair in zip(images, similarities, strict=True)), strict=True
        )
        self.teacher.to(self.device)  # deferred, so that only the forked processes initialize CUDA
        inputs = torch.from_numpy(np.array(crops)).to(self.device)
        crop_points, logits = self.teacher(torch.cat([inputs, inputs.flip(2)]) if includes_mirrored else inputs)
        points, flags = (
            values.unflatten(0, (-1, len(images))).numpy(force=True) for values in (crop_points, logits.sigmoid())
        )
        if includes_mirrored:
            points[1] = [mirror_points(shape, size_px) for shape in points[1]]
            flags[1] = flags[1][:, MIRROR_INDICES]
        return np.array([list(map(to_image_frame, crops_to_image, shapes, strict=True)) for shapes in points]), flags


def accept_prediction(image: BoxAnnotatedImage, box: SquareBox, prediction: Prediction) -> LabeledFace | None:
    """Return `prediction` for `box`, corrected by the annotations of `image`, or None if it is unreliable."""
    points, flags, disagreement = prediction
    predicted_box = SquareBox.from_points(points)
    offset_px = np.hypot(predicted_box.x - box.x, predicted_box.y - box.y)
    if not (disagreement < _MAX_DISAGREEMENT and offset_px < _MAX_CENTER_OFFSET * box.size_px):  # rejects NaN too
        return None
    if not 1 / _MAX_SIZE_RATIO < predicted_box.size_px / box.size_px < _MAX_SIZE_RATIO:
        return None
    is_inside = are_points_inside(points, image.gray)
    if is_inside.mean() < _MIN_FRACTION_INSIDE_IMAGE:
        return None
    if image.is_yawning and compute_lip_gap(points) < _MIN_YAWN_LIP_GAP * box.size_px:
        return None
    if image.has_closed_eyes:
        points[UPPER_EYELIDS] = points[LOWER_EYELIDS] = (points[UPPER_EYELIDS] + points[LOWER_EYELIDS]) / 2
    if image.tracked_points is not None:
        tracked_gap_px = compute_lip_gap(image.tracked_points)
        is_open = tracked_gap_px > _MIN_TRACKED_LIP_GAP * box.size_px
        if is_open and compute_lip_gap(points) < _MIN_LIP_GAP_RATIO * tracked_gap_px:
            points[LIPS] = image.tracked_points[LIPS]
    labeled = flags[:, LABELED_FLAG] > 0.5
    visible = flags[:, VISIBLE_FLAG] * labeled * is_inside
    return LabeledFace(
        image.path,
        points,
        labeled,
        visible,
        dataset_name=image.dataset_name,
        is_pseudo_labeled=True,
        frame_index=image.frame_index,
    )

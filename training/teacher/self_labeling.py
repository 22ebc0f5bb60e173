"""Self-training labels: an existing cascade's fits from several starting boxes, kept where they agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.geometry.shape_model import get_face_width_px
from mvface.model_bundle import ModelBundle
from mvface.training.datasets.box_annotations import SquareBox
from mvface.training.datasets.readers import LabeledFace
from mvface.training.teacher.pseudo_labeling import Candidate, Prediction, accept_prediction

_VIEW_SCALES = (0.92, 1.08)
_MIN_CONFIDENCE = 0.3  # low, because low-confidence faces are the cascade's hard examples


@dataclass(frozen=True)
class CascadeLabeler:
    """Labels faces with the cascade of `models`. It needs no teacher, but repeats the cascade's systematic errors."""

    models: ModelBundle

    def label_faces(self, candidates: Sequence[Candidate]) -> list[LabeledFace | None]:
        """Return the face at the box of each of `candidates`, or None where the prediction is unreliable."""
        faces = []
        for image, box in candidates:
            first_fit = self._fit_box(image.gray, box)
            box_of_fit = SquareBox.from_rolled_points(first_fit.points, self.models.shape.mean)
            fits = [
                self._fit_box(image.gray, box_of_fit._replace(size_px=scale * box_of_fit.size_px))
                for scale in _VIEW_SCALES
            ]
            is_face = min(fit.confidence for fit in fits) >= _MIN_CONFIDENCE
            faces.append(accept_prediction(image, box, _average_fits(fits)) if is_face else None)
        return faces

    def predict_labeled_faces(self, faces: Sequence[LabeledFace]) -> list[Prediction]:
        """Return the prediction for each of `faces`, starting from the box of its labels."""
        boxes = [SquareBox.from_rolled_points(face.points, self.models.shape.mean) for face in faces]
        return [
            _average_fits([self._fit_box(face.load_gray_image(), box)]) for face, box in zip(faces, boxes, strict=True)
        ]

    def _fit_box(self, gray: np.ndarray, box: SquareBox) -> Fit:
        return self.models.aligner.initialize_fit(gray, box.corners, box.roll_rad)


def _average_fits(fits: list[Fit]) -> Prediction:
    view_points = np.array([fit.points for fit in fits])
    points, visible = view_points.mean(axis=0), np.mean([fit.point_confidence for fit in fits], axis=0)
    disagreement = np.linalg.norm(view_points - points, axis=2).mean() / get_face_width_px(fits[0].params)
    return Prediction(points, np.c_[visible, np.ones_like(visible)], float(disagreement))

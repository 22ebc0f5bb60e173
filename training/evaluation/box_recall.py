"""Recall on images that have one labeled face box each."""

from pathlib import Path

from mvface.face import Face
from mvface.geometry.landmarks import Box
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.readers import read_crop_labels
from mvface.training.evaluation.metrics import compute_percentage
from mvface.training.evaluation.predictor import Predictor


def find_face_in_box(path: Path, box: Box, predictor: Predictor) -> Face | None:
    """Return the first face that `predictor` detects at `path` whose landmarks' centroid is inside `box`, if any."""
    x0, y0, x1, y1 = box
    for face in predictor.fit(read_image(path), None):
        x, y = face.landmarks.mean(axis=0)
        if x0 <= x <= x1 and y0 <= y <= y1:
            return face
    return None


def is_face_detected(path: Path, box: Box, predictor: Predictor) -> bool:
    """Return whether `predictor` finds a face inside `box`, in the image at `path`."""
    return find_face_in_box(path, box, predictor) is not None


def compute_crop_recall(directory: Path, predictor: Predictor) -> float:
    """Return the percentage of the labeled faces in the crop dataset `directory` that `predictor` detects."""
    paths, labels = read_crop_labels(directory)
    return compute_percentage(
        is_face_detected(path, box, predictor) for path, box in zip(paths, labels["box"], strict=True)
    )

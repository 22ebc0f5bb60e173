"""The protocols for occlusion, roll and the mouth, on predictors with known errors."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import format_pts

from mvface.errors import DataError
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import run_protocol
from mvface.training.evaluation.predictor import Predictor
from mvface.training.evaluation.protocol_names import Measure
from mvface.training.evaluation.protocols.roll import rotate_sample

IMAGE = np.zeros((200, 300, 3), np.uint8)


def evaluate_predictions(measure, path, predictions):
    """Run `measure` on a predictor that returns each list of shapes in `predictions` in turn."""
    remaining = iter(predictions)
    predictor = Predictor(lambda *_: [SimpleNamespace(landmarks=points) for points in next(remaining)], None)
    return [metric.value for metric in run_protocol(measure, EvaluationData(path), predictor)]


def make_shape(lip_gap_px=0):
    """Return landmarks with an interocular distance of 100 px."""
    points = np.random.default_rng(0).uniform(50, 150, (68, 2)).round()
    points[[36, 45, 62, 66]] = (50, 60), (150, 60), (100, 120), (100, 120 + lip_gap_px)
    return points


def write_labeled_images(directory, shapes):
    for index, points in enumerate(shapes):
        cv2.imwrite(directory / f"{index}.png", IMAGE)
        (directory / f"{index}.pts").write_text(format_pts(points))


def write_crop_dataset(directory, count):
    directory.mkdir(parents=True)
    for index in range(count):
        cv2.imwrite(directory / f"{index}.png", IMAGE)
    np.savez(directory / "labels.npz", name=[str(index) for index in range(count)], box=[(50, 50, 150, 150)] * count)


def test_recall_counts_only_faces_centered_in_the_box(tmp_path):
    for name, count in (("masks", 4), ("sunglasses", 1), ("infrared", 2)):
        write_crop_dataset(tmp_path / name / "test", count)
    inside, outside = make_shape(), make_shape() + 100
    predictions = [[inside], [outside], [], [outside, inside], [inside]]
    assert evaluate_predictions(Measure.OCCLUSION, tmp_path, predictions) == [50, 100]
    assert evaluate_predictions(Measure.INFRARED, tmp_path, predictions) == [50]
    (tmp_path / "infrared/test/1.png").unlink()
    with pytest.raises(DataError, match="has labels for 1 but no image"):
        evaluate_predictions(Measure.INFRARED, tmp_path, predictions)


@given(st.floats(-180, 180), st.integers(5, 294), st.integers(5, 194))
def test_rotated_points_follow_their_pixels(angle_deg, x, y):
    image = cv2.circle(IMAGE[..., 0].copy(), (x, y), 3, 255, cv2.FILLED)
    rotated, (point,) = rotate_sample(image, np.array([(x, y)]), angle_deg)
    assert (np.indices(rotated.shape) * rotated).sum(axis=(1, 2))[::-1] / rotated.sum() == pytest.approx(point, abs=0.1)


def test_roll_separates_correct_missing_and_wrong_fits(tmp_path):
    write_labeled_images(tmp_path, [make_shape()])
    at_45, at_60, at_90, _, at_180 = (rotate_sample(IMAGE, make_shape(), a)[1] for a in (45, 60, 90, -90, 180))
    predictions = [[at_45 + 99, at_45 + np.array([9, 0])], [at_60 + np.array([15, 0])], [at_90], [], [at_180 + 25]]
    assert evaluate_predictions(Measure.ROLL, tmp_path, predictions) == [100, 0, 50, 0, 20]


def test_mouth_scores_only_closed_and_wide_open_lips(tmp_path):
    write_labeled_images(tmp_path, map(make_shape, (0, 1, 10, 30)))
    predictions = [[make_shape(gap_px)] for gap_px in (2, 0, 50, 27)]
    assert evaluate_predictions(Measure.MOUTH, tmp_path, predictions) == pytest.approx([1.5, 0.9])

import numpy as np
import pytest

from mvface.geometry.landmarks import LOWER_EYELIDS, LOWER_INNER_LIP, UPPER_EYELIDS
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox
from mvface.training.datasets.layout import DatasetName
from mvface.training.teacher.pseudo_labeling import Prediction, accept_prediction


@pytest.fixture
def points(models):
    return 100 * models.shape.mean + 100


@pytest.fixture
def accept_points(points, tmp_path):
    def accept(offset_px=0, disagreement=0.0, **annotations):
        box = SquareBox.from_points(points)
        image = BoxAnnotatedImage(tmp_path, np.zeros((300, 300), np.uint8), [box], DatasetName.CKPLUS, **annotations)
        return accept_prediction(image, box, Prediction(points + offset_px, np.ones((68, 2)), disagreement))

    return accept


@pytest.mark.parametrize("arguments", [{"offset_px": 50}, {"disagreement": 0.05}, {"disagreement": np.nan}])
def test_unreliable_prediction_is_rejected(accept_points, arguments):
    assert accept_points(**arguments) is None


def test_eyelids_are_joined_in_closed_frame(accept_points):
    face = accept_points(has_closed_eyes=True)
    assert np.array_equal(face.points[UPPER_EYELIDS], face.points[LOWER_EYELIDS])


def test_yawn_is_accepted_only_with_an_open_mouth(accept_points):
    offset_px = np.zeros((68, 2))
    assert accept_points(offset_px, is_yawning=True) is None
    offset_px[LOWER_INNER_LIP, 1] = 20
    assert accept_points(offset_px, is_yawning=True) is not None


def test_tracked_lips_replace_only_understated_open_mouth(accept_points, points):
    tracked_points = points + 1
    assert np.array_equal(accept_points(tracked_points=tracked_points).points, points)
    tracked_points[LOWER_INNER_LIP, 1] += 30
    face = accept_points(tracked_points=tracked_points)
    assert np.array_equal(face.points, np.r_[points[:48], tracked_points[48:]])

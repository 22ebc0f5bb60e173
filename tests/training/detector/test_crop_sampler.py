import math

import numpy as np
import pytest

from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.readers import LabeledFace
from mvface.training.detector.crop_sampler import (
    IGNORED_LABEL,
    NEGATIVE_LABEL,
    POSITIVE_LABEL,
    compute_cell_targets,
    refine_boxes,
)


@pytest.mark.parametrize(("roll_deg", "label"), [(-50, POSITIVE_LABEL), (80, IGNORED_LABEL), (-150, NEGATIVE_LABEL)])
def test_cell_label_depends_on_roll(roll_deg, label):
    targets = compute_cell_targets([SquareBox(40, 40, 25, True, math.radians(roll_deg))])
    assert targets[0, 5, 5] == label
    assert targets[4, 5, 5] == pytest.approx(0 if label == NEGATIVE_LABEL else math.radians(roll_deg))


def test_refined_box_inverts_initialize_from_box(models, tmp_path):
    model, gray = models.shape, np.zeros((200, 200), np.uint8)
    points = model.get_image_points(model.initialize_from_box((50, 60, 130, 140), 0.7))
    face = LabeledFace(tmp_path, points, np.ones(68, bool), np.ones(68), cached_image=gray)
    other_box = SquareBox(170, 30, 40)
    image = BoxAnnotatedImage(tmp_path, gray, [SquareBox(95, 95, 90), other_box], DatasetName.FDDB)
    (refined,) = refine_boxes([image], [face], model.mean)
    assert refined.boxes == [pytest.approx((90, 100, 80, True, 0.7), abs=1e-3), other_box]

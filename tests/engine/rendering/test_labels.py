import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from support import SEEDS

import mvface
from mvface.driver.result import DriverResult
from mvface.face import ACTION_UNITS
from mvface.rendering.glyphs import compute_label_box
from mvface.rendering.layers import DEFAULT_LAYERS
from mvface.rendering.overlay import build_primitives
from mvface.rendering.primitives import Text
from mvface.rendering.viewport import Viewport
from mvface.result import Result

IMAGE = np.zeros((480, 640, 3), np.uint8)
LAYERS = frozenset({"label", "signals", "action-units"})


@pytest.fixture(scope="module")
def create_face(portrait):
    (face,) = mvface.fit(portrait)
    unit_landmarks = (face.landmarks - face.landmarks.mean(axis=0)) / np.ptp(face.landmarks, axis=0).max()
    return lambda center, size_px, **fields: replace(face, landmarks=unit_landmarks * size_px + center, **fields)


def build_texts(faces, layers, viewport=None, driver=None):
    result = Result(0, 0.0, IMAGE, faces, 0.0, 0.0)
    result = DriverResult(**vars(result), driver=driver) if driver else result
    primitives = build_primitives(result, frozenset(layers), viewport)
    return [primitive for primitive in primitives if isinstance(primitive, Text)]


@given(seed=SEEDS)
def test_labels_stay_in_view_and_never_overlap(create_face, seed):
    rng = np.random.default_rng(seed)
    action_units = dict(zip(ACTION_UNITS, rng.uniform(0, 0.7, len(ACTION_UNITS)), strict=True))
    faces = [
        create_face(rng.uniform(-20, 660, 2), rng.uniform(15, 300), id=face_id, action_units=action_units)
        for face_id in range(rng.integers(1, 12))
    ]
    viewport = Viewport(*rng.uniform(0, 50, 2), *np.multiply((640, 480), rng.uniform(0.5, 2)), seed % 2 == 0)
    texts = build_texts(faces, LAYERS, viewport, mvface.DriverMonitor().update([], 0))
    boxes = np.array([compute_label_box(text) for text in texts])
    assert (boxes[:, :2] >= np.subtract(viewport[:2], 1e-6)).all()
    assert (boxes[:, 2:] <= np.add(viewport[:2], viewport[2:4])).all()
    for box, other in itertools.combinations(boxes, 2):
        assert (np.minimum(box[2:], other[2:]) <= np.maximum(box[:2], other[:2])).any()


@pytest.mark.parametrize("size_px", [20, 40, 65, 90, 126, 200, 300])
def test_labels_are_at_most_slightly_wider_than_the_face_box(create_face, size_px):
    face = create_face((320, 240), size_px, id=10, pose=mvface.Pose(-28, -88, -28), eye_openness=1.0)
    texts = build_texts([face], DEFAULT_LAYERS)
    assert "10" in texts[0].text and len(texts) == (3 if size_px >= 64 else 1)
    assert all(right - left <= 1.2 * 1.2 * size_px for left, _, right, _ in map(compute_label_box, texts))


def test_every_face_in_a_dense_row_keeps_its_id(create_face):
    faces = [create_face((60 + 90 * face_id, 240), 130, id=face_id) for face_id in range(6)]
    texts = build_texts(faces, DEFAULT_LAYERS)
    assert [text.text.split()[1] for text in texts if text.text.startswith("face")] == list("012345")


def test_landmark_indices_are_thinned_out_on_a_small_face(create_face):
    small_count, large_count = (
        len({text.text for text in build_texts([create_face((320, 240), size_px)], {"numbers"})})
        for size_px in (50, 420)
    )
    assert 0 < small_count < 50 and large_count == 68

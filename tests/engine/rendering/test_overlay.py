from dataclasses import replace

import numpy as np
import pytest

import mvface
from mvface.driver.overlay import ATTENTION_COLORS
from mvface.driver.result import apply_monitor, attach_driver_state
from mvface.rendering.annotator import annotate_frame
from mvface.rendering.colors import ALERT_COLOR, AXIS_COLORS
from mvface.rendering.layers import DEFAULT_LAYERS, LAYERS
from mvface.rendering.overlay import build_primitives
from mvface.rendering.viewport import Viewport
from mvface.result import Result

FACING_LEFT_FRAME, FACING_UP_FRAME = 51, 144


@pytest.fixture(scope="module")
def result(portrait):
    (face,) = mvface.fit(portrait)
    eye = mvface.Eye(1.0, (100.0, 50.0))
    face = replace(
        face,
        gaze=mvface.Gaze(20, 30),
        left_eye=eye,
        right_eye=mvface.Eye(),
        action_units=dict.fromkeys(face.action_units, 0.1) | {12: 0.9},
    )
    return Result(0, 0.0, portrait, [face], 0.0, 0.0)


def compute_forward_axis(image, is_mirrored):
    """Return the drawn forward axis of the face in `image`, as an (x, y) vector."""
    result = Result(0, 0.0, image, mvface.fit(image), 0.0, 0.0)
    *_, forward_color = AXIS_COLORS
    primitives = build_primitives(result, frozenset({"axes"}), Viewport(0, 0, *result.size_px, is_mirrored))
    (forward_axis,) = (primitive for primitive in primitives if primitive.color == forward_color)
    ((start, end),) = forward_axis.polylines
    return end - start


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_forward_axis_points_in_the_facing_direction(demo_images, is_mirrored):
    x, _ = compute_forward_axis(demo_images[FACING_LEFT_FRAME], is_mirrored)
    assert x > 8 if is_mirrored else x < -8
    _, y = compute_forward_axis(demo_images[FACING_UP_FRAME], is_mirrored)
    assert y < -8


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_gaze_ray_starts_at_each_visible_iris_and_points_up_and_left(result, is_mirrored):
    width_px, height_px = result.size_px
    rings, rays = build_primitives(
        result, frozenset({"irises", "gaze"}), Viewport(0, 0, width_px, height_px, is_mirrored)
    )
    ((start, end),) = rays.polylines
    assert rings.centers.tolist() == [start.tolist()]
    assert start == pytest.approx((width_px - 100.5 if is_mirrored else 100.5, 50.5))
    assert np.sign(end - start).tolist() == [1 if is_mirrored else -1, -1]


def test_face_without_optional_outputs_is_drawn_without_them(result):
    face = replace(result.faces[0], gaze=None, left_eye=mvface.Eye(), action_units=None)
    plain = Result(0, 0.0, result.image, [face], 0.0, 0.0)
    assert np.array_equal(
        annotate_frame(plain, frozenset({"irises", "gaze", "action-units"})), annotate_frame(plain, frozenset())
    )


def test_color_follows_the_region_or_the_person(result):
    faces = [replace(result.faces[0], id=face_id, region=region) for face_id, region in [(0, 1), (1, 1), (0, 3)]]
    by_region, by_person = (
        [primitive.color for primitive in build_primitives(replace(result, faces=faces), frozenset(layers))]
        for layers in ({"box"}, {"box", "person-colors"})
    )
    assert by_region[0] == by_region[1] != by_region[2]
    assert by_person[0] == by_person[2] != by_person[1]


def test_layer_keys_are_unique():
    assert len({layer.key for layer in LAYERS}) == len(LAYERS)


@pytest.mark.parametrize("key", [layer.key for layer in LAYERS])
def test_toggling_a_layer_changes_the_image(result, key):
    assert not np.array_equal(annotate_frame(result, DEFAULT_LAYERS ^ {key}), annotate_frame(result, DEFAULT_LAYERS))


def test_driver_status_is_drawn_with_no_layers_but_not_with_the_overlay_disabled(result):
    monitored = apply_monitor(mvface.DriverMonitor(), result)
    (status,) = build_primitives(monitored, frozenset())
    assert status.text == monitored.driver.attention
    assert np.array_equal(annotate_frame(monitored, None), result.image)


def test_alert_is_a_full_width_banner_and_the_face_has_the_color_of_the_attention(result):
    state = mvface.DriverMonitor().update(result.faces, 0)
    state = state._replace(attention=mvface.Attention.AWAY, alert=mvface.EventType.LONG_DISTRACTION)
    monitored = attach_driver_state(result, state, result.faces[0])
    assert (annotate_frame(monitored, DEFAULT_LAYERS)[0] == ALERT_COLOR[::-1]).all()
    assert build_primitives(monitored, frozenset({"box"}))[0].color == ATTENTION_COLORS[mvface.Attention.AWAY]


def test_viewport_maps_image_corners_to_its_corners():
    corners, viewport = np.array([(-0.5, -0.5), (639.5, 479.5)]), Viewport(10, 20, 320, 240)
    assert viewport.map_points(corners, (640, 480)).tolist() == [[10, 20], [330, 260]]
    assert viewport._replace(is_mirrored=True).map_points(corners, (640, 480)).tolist() == [[330, 20], [10, 260]]

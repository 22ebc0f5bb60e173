"""The overlay layers that consist of lines and dots."""

from collections.abc import Callable

import numpy as np

from mvface.geometry.landmarks import CONTOURS, NOSE_TIP
from mvface.geometry.rotation import compute_gaze_vector, euler_to_matrix
from mvface.rendering.colors import AXIS_COLORS, DARK_COLOR, GAZE_COLOR, LIGHT_COLOR, LOW_CONFIDENCE_COLOR
from mvface.rendering.face_layout import FaceLayout
from mvface.rendering.primitives import Dots, DrawPrimitive, Lines

_HEAD_AXIS_SIGNS = np.array([[1], [-1], [-1]])  # draw the lateral, up and forward axes
_MIN_POINT_CONFIDENCE = 0.5
_IRIS_RADIUS_RATIO = 0.04  # an iris has a radius of 6 mm, and a face a width of 150 mm
_GAZE_LENGTH_RATIO = 0.6
_CONTOUR_INDICES = [np.array(contour) for contour in CONTOURS]


def _draw_contours(layout: FaceLayout) -> list[DrawPrimitive]:
    return [Lines([layout.points[indices] for indices in _CONTOUR_INDICES], layout.color, layout.line_width_px)]


def _draw_points(layout: FaceLayout) -> list[DrawPrimitive]:
    is_confident = layout.face.point_confidence >= _MIN_POINT_CONFIDENCE
    confident_points = layout.points[is_confident]
    radius_px = min(max(layout.size_px / 120, 0.6), 6)
    outline_px = min(layout.size_px / 170, 0.7)  # for contrast on light skin; it would cover a small face
    return [
        Dots(confident_points, DARK_COLOR, radius_px + outline_px, is_filled=True),
        Dots(confident_points, LIGHT_COLOR, radius_px, is_filled=True),
        Dots(layout.points[~is_confident], LOW_CONFIDENCE_COLOR, 1.3 * radius_px, is_filled=False),
    ]


def _draw_box(layout: FaceLayout) -> list[DrawPrimitive]:
    left, top, right, bottom = layout.box
    outline = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
    return [Lines([outline], layout.color, layout.line_width_px)]


def _draw_axes(layout: FaceLayout) -> list[DrawPrimitive]:
    origin = layout.points[NOSE_TIP]
    offsets = 0.3 * layout.size_px * layout.map_directions(_HEAD_AXIS_SIGNS * euler_to_matrix(layout.face.pose).T)
    return [
        Lines([np.array([origin, end])], color, 1.5 * layout.line_width_px)
        for end, color in zip(origin + offsets, AXIS_COLORS, strict=True)
    ]


def _locate_irises(layout: FaceLayout) -> np.ndarray:
    """Return the (n, 2) surface coordinates of the visible iris centers."""
    centers = [eye.iris_center for eye in (layout.face.right_eye, layout.face.left_eye) if eye.iris_center]
    return layout.map_points(np.array(centers).reshape(-1, 2))


def _draw_irises(layout: FaceLayout) -> list[DrawPrimitive]:
    return [Dots(_locate_irises(layout), GAZE_COLOR, max(_IRIS_RADIUS_RATIO * layout.size_px, 2), is_filled=False)]


def _draw_gaze(layout: FaceLayout) -> list[DrawPrimitive]:
    if layout.face.gaze is None:
        return []
    offset = (
        _GAZE_LENGTH_RATIO * layout.size_px * layout.map_directions(np.array(compute_gaze_vector(*layout.face.gaze)))
    )
    rays = [np.array([center, center + offset]) for center in _locate_irises(layout)]
    return [Lines(rays, GAZE_COLOR, 1.5 * layout.line_width_px)]


# By layer key, in drawing order: later layers cover earlier ones.
SHAPE_LAYERS: dict[str, Callable[[FaceLayout], list[DrawPrimitive]]] = {
    "contours": _draw_contours,
    "points": _draw_points,
    "box": _draw_box,
    "axes": _draw_axes,
    "irises": _draw_irises,
    "gaze": _draw_gaze,
}

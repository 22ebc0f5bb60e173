"""Assembles the overlay of a frame as a list of drawing primitives."""

import math

import numpy as np

from mvface.driver.state import DriverState
from mvface.face import Face
from mvface.geometry.landmarks import compute_bounding_box
from mvface.rendering.colors import PERSON_COLORS, REGION_COLORS
from mvface.rendering.driver_overlay import ATTENTION_COLORS, build_driver_status
from mvface.rendering.face_layout import FaceLayout
from mvface.rendering.glyphs import compute_label_box
from mvface.rendering.label_placement import LabelPlacer
from mvface.rendering.labels import build_labels
from mvface.rendering.primitives import Color, DrawPrimitive, Text
from mvface.rendering.shapes import SHAPE_LAYERS
from mvface.rendering.viewport import Viewport
from mvface.result import Result


def build_primitives(
    result: Result, layers: frozenset[str] | None, viewport: Viewport | None = None
) -> list[DrawPrimitive]:
    """Build the complete overlay of one frame.

    Args:
        result: The frame's faces and driver state.
        layers: The keys of the face layers to draw. None disables the whole overlay, including the driver status.
        viewport: Where the frame is displayed, or None to use image coordinates.

    Returns:
        The primitives, in drawing order.
    """
    if layers is None:
        return []
    faces = [face for face in result.faces if np.isfinite(face.landmarks).all()]
    layouts = [FaceLayout(face, result.size_px, viewport, _choose_color(face, layers, result.driver)) for face in faces]
    area = viewport or Viewport(0, 0, *result.size_px)
    status_texts = []
    if result.driver:
        status_texts.append(build_driver_status(result.driver, area))
        layers -= {"label"}  # the driver's id and pose region mean nothing to the viewer
    shapes = [
        shape for layout in layouts for key, draw in SHAPE_LAYERS.items() if key in layers for shape in draw(layout)
    ]
    return [*shapes, *build_labels(layouts, layers, _create_placer(area, layouts, status_texts)), *status_texts]


def _choose_color(face: Face, layers: frozenset[str], driver: DriverState | None) -> Color:
    if driver:
        return ATTENTION_COLORS[driver.attention]
    return PERSON_COLORS[face.id % len(PERSON_COLORS)] if "person-colors" in layers else REGION_COLORS[face.region]


def _create_placer(area: Viewport, layouts: list[FaceLayout], fixed_texts: list[Text]) -> LabelPlacer:
    """Return a placer for the whole pixels of `area` that `fixed_texts` do not cover."""
    right_px, bottom_px = area.left_px + area.width_px, area.top_px + area.height_px
    bounds = (math.ceil(area.left_px), math.ceil(area.top_px), math.floor(right_px), math.floor(bottom_px))
    face_boxes = [compute_bounding_box(layout.points) for layout in layouts]
    return LabelPlacer(bounds, face_boxes, map(compute_label_box, fixed_texts))

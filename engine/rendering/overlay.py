"""Assembles the overlay of a frame as a list of drawing primitives."""

import math
from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from mvface.face import Face
from mvface.geometry.landmarks import compute_bounding_box
from mvface.rendering.colors import PERSON_COLORS, REGION_COLORS
from mvface.rendering.face_layout import FaceLayout
from mvface.rendering.glyphs import compute_label_box
from mvface.rendering.label_placement import LabelPlacer
from mvface.rendering.labels import build_labels
from mvface.rendering.primitives import Color, DrawPrimitive, Text
from mvface.rendering.shapes import SHAPE_LAYERS
from mvface.rendering.viewport import Viewport
from mvface.result import Result


@singledispatch
def build_primitives(
    result: Result, layers: frozenset[str] | None, viewport: Viewport | None = None
) -> list[DrawPrimitive]:
    """Return the overlay `layers` of `result` in drawing order, in image coordinates unless there is a `viewport`.

    None as `layers` disables the whole overlay. A subclass of `Result` may register its own overlay.
    """
    return [] if layers is None else build_face_primitives(result, layers, viewport)


def build_face_primitives(
    result: Result,
    layers: frozenset[str],
    viewport: Viewport | None,
    color: Color | None = None,
    fixed_texts: Sequence[Text] = (),
) -> list[DrawPrimitive]:
    """Like `build_primitives`, with one `color` for all faces, and with `fixed_texts`, which the labels avoid."""
    faces = [face for face in result.faces if np.isfinite(face.landmarks).all()]
    layouts = [FaceLayout(face, result.size_px, viewport, color or _choose_color(face, layers)) for face in faces]
    placer = _create_placer(viewport or Viewport(0, 0, *result.size_px), layouts, fixed_texts)
    shapes = [
        shape for layout in layouts for key, draw in SHAPE_LAYERS.items() if key in layers for shape in draw(layout)
    ]
    return [*shapes, *build_labels(layouts, layers, placer), *fixed_texts]


def _choose_color(face: Face, layers: frozenset[str]) -> Color:
    return PERSON_COLORS[face.id % len(PERSON_COLORS)] if "person-colors" in layers else REGION_COLORS[face.region]


def _create_placer(area: Viewport, layouts: list[FaceLayout], fixed_texts: Sequence[Text]) -> LabelPlacer:
    """Return a placer for the whole pixels of `area` that `fixed_texts` do not cover."""
    right_px, bottom_px = area.left_px + area.width_px, area.top_px + area.height_px
    bounds = (math.ceil(area.left_px), math.ceil(area.top_px), math.floor(right_px), math.floor(bottom_px))
    face_boxes = [compute_bounding_box(layout.points) for layout in layouts]
    return LabelPlacer(bounds, face_boxes, map(compute_label_box, fixed_texts))

"""Draws overlay primitives into a BGR image, or directly into the YUV planes of a video frame."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from mvface.rendering.glyphs import compute_label_box, compute_text_inset_px, render_text
from mvface.rendering.overlay import build_primitives
from mvface.rendering.primitives import Color, Dots, DrawPrimitive, Lines, Text
from mvface.rendering.rasterizer import NO_HOLE, draw_mask, draw_strokes
from mvface.result import Result
from mvface.sources.base import ColorTags

type _ColorConverter = Callable[[Color], Sequence[float]]  # from RGB to one value per plane

# The red and blue luma coefficients, by FFmpeg color matrix: BT.709 and the two BT.2020 variants. Others use BT.601.
_LUMA_COEFFICIENTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601_LUMA_COEFFICIENTS = (0.299, 0.114)


def annotate_frame(result: Result, layers: frozenset[str] | None) -> np.ndarray:
    """Return a BGR copy of the image of `result` with the overlay `layers` drawn on it, or with no overlay if None."""
    image = result.image.copy()
    draw_on_image(image, build_primitives(result, layers))
    return image


def draw_on_image(image: np.ndarray, primitives: Sequence[DrawPrimitive]) -> None:
    """Draw `primitives` into a BGR or BGRA `image` in place. They are opaque."""
    planes = [image[..., channel] for channel in range(image.shape[2])]
    _draw_primitives(planes, primitives, lambda color: (*color[::-1], 255)[: len(planes)])


def draw_shapes(
    image: np.ndarray, primitives: Sequence[DrawPrimitive], origin: tuple[float, float], scale: float
) -> None:
    """Draw `primitives` except text into a BGR `image` in place, relative to `origin` and enlarged by `scale`."""
    planes = [image[..., channel] for channel in range(image.shape[2])]
    _draw_shapes(planes, [scale] * len(planes), primitives, lambda color: color[::-1], origin)


def draw_on_planes(planes: Sequence[np.ndarray], primitives: Sequence[DrawPrimitive], tags: ColorTags) -> None:
    """Draw into the limited-range YUV 4:2:0 `planes` of a frame in place, which avoids a conversion to BGR."""
    _draw_primitives(planes, primitives, lambda color: _convert_to_yuv(color, tags.matrix))


@functools.cache
def _convert_to_yuv(color: Color, matrix: int) -> tuple[float, float, float]:
    red_weight, blue_weight = _LUMA_COEFFICIENTS.get(matrix, _BT601_LUMA_COEFFICIENTS)
    red, green, blue = (value / 255 for value in color)
    luma = red_weight * red + (1 - red_weight - blue_weight) * green + blue_weight * blue
    return 16 + 219 * luma, 128 + 112 * (blue - luma) / (1 - blue_weight), 128 + 112 * (red - luma) / (1 - red_weight)


def _draw_primitives(
    planes: Sequence[np.ndarray], primitives: Sequence[DrawPrimitive], convert_color: _ColorConverter
) -> None:
    """Draw shapes, then text, into `planes`, of which the first has the full resolution."""
    scales = [plane.shape[1] / planes[0].shape[1] for plane in planes]
    _draw_shapes(planes, scales, primitives, convert_color)
    for primitive in primitives:
        if isinstance(primitive, Text):
            _draw_text(planes, scales, primitive, convert_color)


def _draw_shapes(
    planes: Sequence[np.ndarray],
    scales: Sequence[float],
    primitives: Sequence[DrawPrimitive],
    convert_color: _ColorConverter,
    origin: tuple[float, float] = (0, 0),
) -> None:
    if shapes := [primitive for primitive in primitives if not isinstance(primitive, Text)]:
        strokes = _build_strokes(shapes, convert_color)
        strokes[:, :4] -= origin * 2  # both endpoints
        for plane_index, (plane, scale) in enumerate(zip(planes, scales, strict=True)):
            draw_strokes(plane, strokes, plane_index, scale)


def _build_strokes(shapes: Sequence[Lines | Dots], convert_color: _ColorConverter) -> np.ndarray:
    """Return `shapes` as the stroke array that `draw_strokes` takes."""
    starts, ends, styles = [], [], []  # one entry per polyline or set of dots
    for shape in shapes:
        if isinstance(shape, Lines):
            starts += [polyline[:-1] for polyline in shape.polylines]
            ends += [polyline[1:] for polyline in shape.polylines]
            styles += [(shape.width_px / 2, NO_HOLE, *convert_color(shape.color))] * len(shape.polylines)
        else:
            starts.append(shape.centers)
            ends.append(shape.centers)
            radii_px = (shape.radius_px, NO_HOLE) if shape.is_filled else (shape.radius_px + 0.5, shape.radius_px - 0.5)
            styles.append((*radii_px, *convert_color(shape.color)))
    stroke_counts = [len(points) for points in starts]
    columns = np.concatenate(starts), np.concatenate(ends), np.repeat(styles, stroke_counts, axis=0)
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _draw_text(
    planes: Sequence[np.ndarray], scales: Sequence[float], text: Text, convert_color: _ColorConverter
) -> None:
    coverage, ascent_px = render_text(text.text, round(text.height_px))
    left, bottom = round(text.left_px), round(text.bottom_px)
    if text.background is not None:
        box = [max(round(coordinate), 0) for coordinate in compute_label_box(text)]
        for plane, scale, value in zip(planes, scales, convert_color(text.background), strict=True):
            x0, y0, x1, y1 = (math.ceil(scale * coordinate) for coordinate in box)
            plane[y0:y1, x0:x1] = round(value)
        inset_x_px, inset_y_px = compute_text_inset_px(text)
        left, bottom = left + inset_x_px, bottom - inset_y_px
    for plane, scale, value in zip(planes, scales, convert_color(text.color), strict=True):
        if scale == 1:  # glyphs are white or black, and too thin for the subsampled chroma planes
            draw_mask(plane, coverage, left, bottom - ascent_px, value)

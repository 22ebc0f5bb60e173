"""The overlay layers that consist of text. A smaller face gets shorter text, and no text overlaps other text."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mvface.face import ACTION_UNIT_NAMES, ACTIVE_PROBABILITY
from mvface.geometry.pose_regions import REGION_NAMES
from mvface.rendering.colors import DARK_COLOR, LIGHT_COLOR
from mvface.rendering.face_layout import FaceLayout
from mvface.rendering.glyphs import measure_label_px, render_text
from mvface.rendering.label_placement import LabelPlacer, Side
from mvface.rendering.primitives import Color, Text

# The wording depends on the face's size and not on the text's width, which changes in every frame.
_MIN_FULL_TEXT_SIZE_PX = 125
_MIN_SHORT_TEXT_SIZE_PX = 64  # a smaller face gets only its id
_DETAIL_HEIGHT_RATIO = 0.85
_DIGIT_HEIGHT_RATIO = 0.75
_MIRRORED_REGION_NAMES = {"left": "right", "right": "left"}


class _TextBlock(NamedTuple):
    """Left-aligned lines that are placed together."""

    lines: list[str]
    height_px: float
    preferred_side: Side
    color: Color = LIGHT_COLOR
    background: Color = DARK_COLOR


def build_labels(layouts: Sequence[FaceLayout], layers: frozenset[str], placer: LabelPlacer) -> list[Text]:
    """Return the text of `layers` for all `layouts`. Text for which `placer` has no free position is omitted."""
    texts: list[Text] = []
    for key, build_block in _BLOCK_LAYERS.items():
        if key in layers:
            for layout in layouts:
                texts += _place_block(build_block(layout), layout, placer)
    if "numbers" in layers:
        for layout in layouts:
            texts += _place_landmark_indices(layout, placer)
    return texts


def get_region_name(region: int, is_mirrored: bool) -> str:
    """Return the display name of `region`. Left and right are screen directions, so they swap if `is_mirrored`."""
    name = REGION_NAMES[region]
    return _MIRRORED_REGION_NAMES.get(name, name) if is_mirrored else name


def _place_block(block: _TextBlock, layout: FaceLayout, placer: LabelPlacer) -> Iterator[Text]:
    if not block.lines:
        return
    widths_px, heights_px = zip(*(measure_label_px(line, block.height_px) for line in block.lines), strict=True)
    if box := placer.place_beside(layout.box, (max(widths_px), sum(heights_px)), block.preferred_side):
        left, top, _, _ = box
        for row, line in enumerate(block.lines, 1):
            yield Text(line, left, top + row * heights_px[0], block.height_px, block.color, block.background)


def _place_landmark_indices(layout: FaceLayout, placer: LabelPlacer) -> Iterator[Text]:
    text_height_px = min(max(layout.size_px / 36, 9), 16)
    height_px = round(_DIGIT_HEIGHT_RATIO * text_height_px)
    for index, (x, y) in enumerate(layout.points.round().tolist()):
        width_px = render_text(str(index), round(text_height_px)).coverage.shape[1]
        corners = ((left, top) for top in (y - 2 - height_px, y + 3) for left in (x + 2, x - 2 - width_px))
        if box := placer.place_first_free((left, top, left + width_px, top + height_px) for left, top in corners):
            left, _, _, bottom = box
            yield Text(str(index), left + 1, bottom + 1, text_height_px, DARK_COLOR, None)  # the drop shadow
            yield Text(str(index), left, bottom, text_height_px, LIGHT_COLOR, None)


def _get_text_height_px(layout: FaceLayout) -> float:
    return min(max(layout.size_px / 14, 13), 40) if layout.size_px >= _MIN_FULL_TEXT_SIZE_PX else 11


def _select_by_size[T](layout: FaceLayout, full: T, short: T, minimal: T) -> T:
    if layout.size_px >= _MIN_FULL_TEXT_SIZE_PX:
        return full
    return short if layout.size_px >= _MIN_SHORT_TEXT_SIZE_PX else minimal


def _build_identity(layout: FaceLayout) -> _TextBlock:
    face = layout.face
    region_name = get_region_name(face.region, layout.is_mirrored)
    text = _select_by_size(
        layout, f"face {face.id}  |  region {face.region} {region_name}", f"{face.id}  |  {region_name}", str(face.id)
    )
    return _TextBlock([text], _get_text_height_px(layout), Side.ABOVE, DARK_COLOR, layout.color)


def _build_measurements(layout: FaceLayout) -> _TextBlock:
    face = layout.face
    pitch, yaw, roll = (f"{angle:+z.0f}" for angle in face.pose)
    eyes = None if face.eye_openness is None else f"{face.eye_openness:.0%}"
    lines = _select_by_size(
        layout,
        [f"pitch {pitch}  yaw {yaw}  roll {roll}", f"eyes {eyes or 'unseen'}  mouth {face.mouth_opening:.2f}"],
        [f"P{pitch} Y{yaw} R{roll}", f"E {eyes or '-'}  M {face.mouth_opening:.2f}"],
        [],
    )
    return _TextBlock(lines, _DETAIL_HEIGHT_RATIO * _get_text_height_px(layout), Side.BELOW)


def _build_action_units(layout: FaceLayout) -> _TextBlock:
    action_units = layout.face.action_units or {}
    numbers = [number for number, probability in action_units.items() if probability >= ACTIVE_PROBABILITY]
    lines = _select_by_size(
        layout, [ACTION_UNIT_NAMES[number] for number in numbers], [f"AU{number}" for number in numbers], []
    )
    return _TextBlock(lines, _DETAIL_HEIGHT_RATIO * _get_text_height_px(layout), Side.RIGHT)


# By layer key, in order of priority.
_BLOCK_LAYERS: dict[str, Callable[[FaceLayout], _TextBlock]] = {
    "label": _build_identity,
    "signals": _build_measurements,
    "action-units": _build_action_units,
}

"""Renders a line of text to a coverage mask, with Pillow's bundled font. Glyphs and lines are cached."""

import functools
from typing import Any, NamedTuple

import numpy as np

from mvface.geometry.landmarks import Box
from mvface.rendering.primitives import Text

_MIN_FONT_SIZE_PX = 9  # below this, 3, 5, 6 and 8 look alike
_SPACE_WIDTH_PER_HEIGHT = 0.3  # the font's own space is so narrow that words run together


class TextMask(NamedTuple):
    """The (height, width) uint8 `coverage` of a line of text, whose baseline is `ascent_px` below its top."""

    coverage: np.ndarray
    ascent_px: int


@functools.lru_cache(maxsize=512)
def render_text(text: str, height_px: int) -> TextMask:
    """Return the mask of the non-empty `text`, for a line height of `height_px`. Callers must not modify it."""
    coverage = np.concatenate([_render_glyph(character, height_px) for character in text], axis=1)
    return TextMask(coverage, _load_font(height_px).getmetrics()[0])


def get_label_padding_px(height_px: float) -> int:
    """Return the margin to the left of, to the right of and below a label's text of `height_px`."""
    return round(height_px / 3)


def measure_label_px(text: str, height_px: float) -> tuple[int, int]:
    """Return the width and height of the background of a label with `text` of `height_px`."""
    padding_px = get_label_padding_px(height_px)
    return render_text(text, round(height_px)).coverage.shape[1] + 2 * padding_px, round(height_px) + padding_px


def compute_text_inset_px(text: Text) -> tuple[int, int]:
    """Return the margins to the left of and below the glyphs of `text`, inside its background."""
    padding_px = get_label_padding_px(text.height_px)
    surplus_px = text.min_width_px and max(text.min_width_px - measure_label_px(text.text, text.height_px)[0], 0)
    return padding_px + round(surplus_px / 2), padding_px


def compute_label_box(text: Text) -> Box:
    """Return the background rectangle of `text`. Every renderer keeps the label inside it."""
    width_px, height_px = measure_label_px(text.text, text.height_px)
    return text.left_px, text.bottom_px - height_px, text.left_px + max(width_px, text.min_width_px), text.bottom_px


@functools.lru_cache(maxsize=64)
def _load_font(height_px: int) -> Any:
    from PIL import ImageFont  # deferred: runs that draw nothing do not need Pillow

    return ImageFont.load_default(max(height_px, _MIN_FONT_SIZE_PX))


@functools.lru_cache(maxsize=4096)
def _render_glyph(character: str, height_px: int) -> np.ndarray:
    """Return the coverage of `character` in a cell that is as tall as the line and as wide as its advance."""
    from PIL import Image, ImageDraw

    font = _load_font(height_px)
    ascent_px, descent_px = font.getmetrics()
    left_px, _, right_px, _ = font.getbbox(character)  # includes any overhang
    width_px = round(_SPACE_WIDTH_PER_HEIGHT * height_px) if character == " " else right_px - left_px
    cell = Image.new("L", (width_px, ascent_px + descent_px))
    ImageDraw.Draw(cell).text((-left_px, ascent_px), character, 255, font, "ls")
    return np.array(cell)

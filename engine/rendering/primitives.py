"""Drawing primitives that are independent of the renderer. `annotator` draws them, but Qt paints the GUI's text."""

from typing import NamedTuple

import numpy as np

type Color = tuple[int, int, int]  # red, green, blue


class Lines(NamedTuple):
    """`polylines`, each an (n, 2) array of x and y, drawn in `color` with a line width of `width_px`."""

    polylines: list[np.ndarray]
    color: Color
    width_px: float


class Dots(NamedTuple):
    """Circles at the (n, 2) `centers`: disks if `is_filled`, otherwise rings with a 1 px outline."""

    centers: np.ndarray
    color: Color
    radius_px: float
    is_filled: bool


class Text(NamedTuple):
    """One line of `text`, anchored at its bottom left. A `background` fills its `compute_label_box`.

    The text is centered in a background that `min_width_px` widens.
    """

    text: str
    left_px: float
    bottom_px: float
    height_px: float
    color: Color
    background: Color | None
    min_width_px: float = 0.0


type DrawPrimitive = Lines | Dots | Text

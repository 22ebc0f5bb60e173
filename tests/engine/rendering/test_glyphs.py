import numpy as np

from mvface.rendering.glyphs import render_text
from mvface.rendering.rasterizer import draw_mask


def test_capital_letter_stands_on_the_baseline():
    coverage, ascent_px = render_text("H", 30)
    rows = np.flatnonzero(coverage.max(axis=1) > 127)
    assert rows[-1] == ascent_px - 1 and 19 <= len(rows) <= 23


def test_mask_is_blended_and_clipped_to_the_plane():
    plane = np.full((2, 3), 100, np.uint8)
    draw_mask(plane, np.array([[255, 255, 255], [255, 51, 255]], np.uint8), -1, -1, 200)
    assert plane.tolist() == [[120, 200, 100], [100, 100, 100]]

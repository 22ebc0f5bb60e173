import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.rendering.rasterizer import NO_HOLE, draw_strokes

COORDINATES = st.floats(20, 80)


def render_coverage(start, end, radius_px, inner_radius_px=NO_HOLE, scale=1.0):
    """Return the coverage, from 0 to 1, of one stroke on a 100x100 image that is resized by `scale`."""
    size_px = round(100 * scale)
    plane = np.zeros((size_px, size_px), np.uint8)
    draw_strokes(plane, np.float32([[*start, *end, radius_px, inner_radius_px, 0, 250]]), 1, scale)
    return plane / 250


@given(COORDINATES, COORDINATES, COORDINATES, COORDINATES, st.floats(3, 8), st.sampled_from([1.0, 0.5]))
def test_stroke_has_the_expected_area_and_centroid_at_each_scale(x0, y0, x1, y1, radius_px, scale):
    coverage = render_coverage((x0, y0), (x1, y1), radius_px, scale=scale)
    expected_area = np.pi * radius_px**2 + 2 * radius_px * np.hypot(x1 - x0, y1 - y0)
    assert coverage.sum() / scale**2 == pytest.approx(expected_area, rel=0.06)
    centroid = (np.indices(coverage.shape) * coverage).sum(axis=(1, 2))[::-1] / coverage.sum()
    assert (centroid + 0.5) / scale - 0.5 == pytest.approx([(x0 + x1) / 2, (y0 + y1) / 2], abs=0.3)


def test_ring_leaves_its_interior_unchanged():
    coverage = render_coverage((50, 50), (50, 50), 5.5, inner_radius_px=4.5)
    assert coverage[50, 50:58].tolist() == [0, 0, 0, 0, 0, 1, 0, 0]


def test_stroke_is_clipped_to_the_plane():
    assert render_coverage((-1e6, 7), (1e6, 7), 0.5).sum(axis=1).tolist() == [0] * 7 + [100] + [0] * 92
    assert not render_coverage((-9, -9), (-9, 500), 3).any()

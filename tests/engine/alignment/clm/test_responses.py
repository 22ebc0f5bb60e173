import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.alignment.clm.haar_features import BOX_SIZES_PX, compute_box_planes, get_plane_offset
from mvface.alignment.clm.response_maps import compute_responses, find_peaks_within_radius

ORIGIN = np.zeros((1, 2), np.float32)


@numba.njit
def compute_planes_compiled(crop, size_px):
    return compute_box_planes(crop, size_px)[0]


@given(st.integers(2, 27), st.integers(2, 17), st.integers(0, len(BOX_SIZES_PX) - 1))
def test_box_planes_contain_box_means(x, y, plane):
    crop = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
    half_width, half_height = (size // 2 for size in BOX_SIZES_PX[plane])
    expected = crop[y - half_height : y + half_height + 1, x - half_width : x + half_width + 1].mean()
    assert compute_planes_compiled(crop, 40)[get_plane_offset(x, y, plane, 40)] == pytest.approx(expected, abs=0.51)


def test_strongest_peak_within_radius_is_selected():
    votes = np.float32([[[1] * 2 + [7] * 6, [0] * 8, [1] * 8]])
    (wide, *_), (narrow, *_), (empty, precision, _) = (
        find_peaks_within_radius(votes, compute_responses(votes), ORIGIN, radius) for radius in (8.0, 3.0, 0.5)
    )
    assert (wide.tolist(), narrow.tolist(), empty.tolist()) == ([[7, 0]], [[1, 0]], [[0, 0]])
    assert not precision.any()


def test_votes_along_edge_give_precision_across_it():
    votes = np.float32([[np.linspace(-4, 4, 9), [0] * 9, [1] * 9]])
    _, ((along, _, across),), _ = find_peaks_within_radius(votes, compute_responses(votes), ORIGIN, 8.0)
    assert across > 5 * along

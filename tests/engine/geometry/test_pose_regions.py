import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.geometry.pose_regions import DOWN, FRONT, LEFT, RIGHT, UP, get_diagonal_region, get_region_with_hysteresis


@pytest.mark.parametrize(
    ("horizontal", "vertical", "expected"),
    [(0, 0, FRONT), (1, -1, FRONT), (0.5, -1.1, UP), (-2, 1.9, LEFT), (2, 2, RIGHT), (1.9, 2, DOWN)],
)
def test_diagonal_division(horizontal, vertical, expected):
    assert get_diagonal_region(float(horizontal), float(vertical)) == expected


@given(st.floats(-5, 5), st.floats(-5, 5))
def test_mirroring_swaps_only_left_and_right(horizontal, vertical):
    region = get_diagonal_region(horizontal, vertical)
    assert get_diagonal_region(-horizontal, vertical) == {LEFT: RIGHT, RIGHT: LEFT}.get(region, region)


def test_hysteresis_keeps_only_an_adjacent_previous_region():
    assert [get_region_with_hysteresis(1.03, 0.0, previous) for previous in (None, FRONT, UP)] == [RIGHT, FRONT, RIGHT]
    assert get_region_with_hysteresis(0.97, 0.0, RIGHT) == RIGHT
    assert get_region_with_hysteresis(1.3, 0.0, FRONT) == RIGHT


def test_hysteresis_suppresses_oscillation_at_boundary():
    regions = [FRONT]
    for position in (0.97, 1.05, 0.95, 1.08, 1.2, 0.95, 0.8):
        regions.append(get_region_with_hysteresis(position, 0, regions[-1]))
    assert regions == [FRONT] * 5 + [RIGHT, RIGHT, FRONT]

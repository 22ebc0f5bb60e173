import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.geometry.pose_regions import Division, get_region_index


@pytest.mark.parametrize(
    ("division", "expected_rows"),
    [
        (Division.SINGLE_VIEW, "000 000 000"),
        (Division.HORIZONTAL, "012 012 012"),
        (Division.VERTICAL, "000 111 222"),
        (Division.GRID, "036 147 258"),
        (Division.MERGED_ROWS, "000 123 444"),
        (Division.MERGED_COLUMNS, "014 024 034"),
        (Division.DIAGONAL, "103 123 143"),
    ],
)
def test_region_indices_match_paper(division, expected_rows):
    indices = [get_region_index(division, x, y) for y, x in itertools.product((-2.0, 0.0, 2.0), repeat=2)]
    assert "".join(map(str, indices)) == expected_rows.replace(" ", "")
    assert set(indices) == set(range(division.region_count))


@given(st.sampled_from(Division), st.floats(-1, 1), st.floats(-1, 1))
def test_central_region_includes_its_border(division, x, y):
    assert get_region_index(division, x, y) == division.region_count // 2


@given(st.floats(-5, 5), st.floats(-5, 5))
def test_merged_partitions_are_transposes_and_unions_of_grid_cells(x, y):
    index = get_region_index(Division.MERGED_ROWS, x, y)
    assert index == get_region_index(Division.MERGED_COLUMNS, y, x)
    column, row = divmod(get_region_index(Division.GRID, x, y), 3)
    assert index == get_region_index(Division.MERGED_ROWS, 2 * column - 2, 2 * row - 2)

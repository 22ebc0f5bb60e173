import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.sources.time_range import TimeRange, parse_time_s
from mvface.utils.formatting import format_timestamp


@given(st.integers(0, 10**8))
def test_seconds_and_formatted_timestamps_are_parsed(time_ms):
    time_s = time_ms / 1000
    assert parse_time_s(str(time_s)) == time_s
    assert parse_time_s(format_timestamp(time_s, 3)) == pytest.approx(time_s, abs=0.0011)


@pytest.mark.parametrize("text", ["", "-1", "nan", "inf", "1:60", "1:2:3:4", "1.5:00", "1,5", "10s", ":30"])
def test_invalid_time_is_rejected(text):
    with pytest.raises(ValueError, match="H:MM:SS"):
        parse_time_s(text)


@pytest.mark.parametrize("times_s", [(-1, 1), (2, 2), (2, 1), (math.nan, 1), (0, math.nan), (1e30, math.inf)])
def test_invalid_range_is_rejected(times_s):
    with pytest.raises(ValueError, match="must be"):
        TimeRange(*times_s)

from hypothesis import given
from hypothesis import strategies as st

from mvface.utils.timers import SlidingWindowDuration


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=30))
def test_sliding_window_sums_only_the_time_inside_it(intervals):
    window, is_second_added = SlidingWindowDuration(20), []
    for duration_s, is_added in intervals:
        start_s = len(is_second_added)
        if is_added:
            window.add_interval(start_s, start_s + duration_s)
        is_second_added += [is_added] * duration_s
        assert window.get_total_s(start_s + duration_s) == sum(is_second_added[-20:])

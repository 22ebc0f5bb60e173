import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.utils.running_mean import RunningMeanGain


def compute_mean(samples, time_constant_s):
    gain, mean = RunningMeanGain(time_constant_s), 123.0
    for value, elapsed_s in samples:
        mean += gain.advance_time(elapsed_s) * (value - mean)
    return mean


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(0.01, 1)), min_size=1, max_size=10))
def test_mean_is_time_weighted_within_the_time_constant(samples):
    values, durations_s = zip(*samples, strict=True)
    assert compute_mean(samples, 10) == pytest.approx(np.average(values, weights=durations_s), abs=1e-9)


@pytest.mark.parametrize("rate_hz", [10, 30, 60])
def test_old_samples_decay_with_the_time_constant(rate_hz):
    samples = [(1, 1 / rate_hz)] * 20 * rate_hz + [(0, 1 / rate_hz)] * 5 * rate_hz
    assert compute_mean(samples, 5) == pytest.approx(np.exp(-1), abs=0.01)

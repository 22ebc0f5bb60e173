"""The gain of a running mean over irregularly spaced samples."""


class RunningMeanGain:
    """Gives a plain mean for the first `time_constant_s`, so no initial value lingers, and then an exponential one."""

    def __init__(self, time_constant_s: float) -> None:
        self._time_constant_s = time_constant_s
        self._observed_s = 0.0

    def advance_time(self, elapsed_s: float) -> float:
        """Return the weight of a new sample that covers the positive `elapsed_s`."""
        self._observed_s = min(self._observed_s, self._time_constant_s) + elapsed_s
        return elapsed_s / self._observed_s

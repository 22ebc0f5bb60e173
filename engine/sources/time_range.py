"""A part of a source's timeline. This module has no heavy imports, because the command line reads it."""

import math
import re
from dataclasses import dataclass

TIME_TOLERANCE_S = 0.0005  # a time that was rounded to milliseconds still denotes its frame
_MAX_TIME_S = 1e9  # a larger value would overflow FFmpeg's timestamps
_TIME_PATTERN = re.compile(r"\d+(:[0-5]?\d){0,2}(\.\d*)?|\.\d+", re.ASCII)


@dataclass(frozen=True)
class TimeRange:
    """The frames with `start_s` <= `time_s` < `end_s`. A negative start or an empty range raises `ValueError`."""

    start_s: float = 0.0
    end_s: float = math.inf

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < _MAX_TIME_S:
            raise ValueError(f"the start must be from 0 to {_MAX_TIME_S:g} s, got {self.start_s:.10g} s")
        if not self.end_s > self.start_s:
            raise ValueError(f"the end ({self.end_s:.10g} s) must be after the start ({self.start_s:.10g} s)")


FULL_RANGE = TimeRange()


def parse_time_s(text: str) -> float:
    """Return the seconds in `text`, which is S, M:SS or H:MM:SS with an optional fraction. Raises `ValueError`."""
    if not _TIME_PATTERN.fullmatch(text.strip()):
        raise ValueError(f"expected seconds, M:SS or H:MM:SS, such as 90 or 1:30.5, got {text!r}")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))

"""The tracker's settings, their defaults and their validation."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike

from mvface.alignment.method import Method

_MAX_FACES_IN_VEHICLE = 4
_MIN_RELATIVE_PASSENGER_SIZE = 0.5


@dataclass(frozen=True)
class TrackerConfig:
    """The settings of a `Tracker`. See its arguments of the same names. A value out of range is a `ValueError`."""

    max_faces: int = 1
    method: str = Method.HYBRID.value
    smoothing: float = 1.0
    smallest_share: float = 0.0
    focal_px: float | None = None
    models: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.max_faces, Integral) or self.max_faces < 1:
            raise ValueError(f"max_faces must be an integer >= 1, got {self.max_faces!r}")
        if self.method not in list(Method):
            raise ValueError(f"method must be one of {', '.join(Method)}, got {self.method!r}")
        if not 0 <= self.smoothing < math.inf:
            raise ValueError(f"smoothing must be a finite number >= 0 (0 disables it), got {self.smoothing!r}")
        if not 0 <= self.smallest_share <= 1:
            raise ValueError(f"smallest_share must be in the range [0, 1], got {self.smallest_share!r}")
        if self.focal_px is not None and not 0 < self.focal_px < math.inf:
            raise ValueError(f"focal_px must be a finite positive number of pixels, got {self.focal_px!r}")

    def for_driver_monitoring(self) -> TrackerConfig:
        """Return a copy with slots for passengers, so that none of them can exclude the driver."""
        max_faces = max(self.max_faces, _MAX_FACES_IN_VEHICLE)
        return replace(self, max_faces=max_faces, smallest_share=_MIN_RELATIVE_PASSENGER_SIZE)


DEFAULT_CONFIG = TrackerConfig()

"""The geometry of a look: the road region around the forward direction, and the named targets outside it."""

import math
from typing import NamedTuple

from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, Signal, Target, Zone

# Degrees from forward in a typical passenger car: the least and the greatest sideways angle, then the same for pitch.
# Either side matches, because neither the side of the steering wheel nor the mirroring of the image is known.
_TARGET_BOUNDS_DEG = {
    Target.LAP: (0, 20, -90, -30),
    Target.INSTRUMENTS: (0, 20, -30, -10),
    Target.CONSOLE: (20, 55, -50, -15),
    Target.REAR_VIEW_MIRROR: (20, 50, 8, 30),
    Target.SIDE_MIRROR: (35, 70, -15, 8),
}


class Look(NamedTuple):
    """Where the driver is looking. The fields are those of `DriverState`."""

    zone: Zone | None = None
    signal: Signal | None = None
    offset: Direction | None = None
    road_distance: float | None = None
    target: Target | None = None

    @property
    def is_away(self) -> bool:
        return self.zone is not None and self.zone is not Zone.ROAD


def classify_offset(offset: Direction, signal: Signal | None, settings: DriverSettings, was_away: bool) -> Look:
    """Place `offset` from forward relative to the road: an ellipse, which is smaller if the driver `was_away`."""
    x = offset.yaw_deg / settings.away_side_deg
    y = offset.pitch_deg / (settings.away_up_deg if offset.pitch_deg > 0 else settings.away_down_deg)
    if (distance := math.hypot(x, y)) <= (settings.back_on_road_distance if was_away else 1):
        return Look(Zone.ROAD, signal, offset, distance)
    zone = (Zone.RIGHT if x > 0 else Zone.LEFT) if abs(x) >= abs(y) else (Zone.UP if y > 0 else Zone.DOWN)
    targets = (
        target
        for target, (near, far, low, high) in _TARGET_BOUNDS_DEG.items()
        if near <= abs(offset.yaw_deg) < far and low <= offset.pitch_deg < high
    )
    # The head alone covers an unknown part of the angle.
    return Look(zone, signal, offset, distance, next(targets, None) if signal is Signal.GAZE else None)

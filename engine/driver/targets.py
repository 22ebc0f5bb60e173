"""Names the usual targets of a glance away from the road."""

from enum import StrEnum


class Target(StrEnum):
    """What a glance away is probably aimed at, in a typical passenger car."""

    LAP = "lap"
    INSTRUMENTS = "instruments"
    CONSOLE = "console"
    REAR_VIEW_MIRROR = "rear-view mirror"
    SIDE_MIRROR = "side mirror"


# Degrees from forward in a typical passenger car: the least and the greatest sideways angle, then the same for pitch.
# Either side matches, because neither the side of the steering wheel nor the mirroring of the image is known.
_TARGET_BOUNDS_DEG = {
    Target.LAP: (0, 20, -90, -30),
    Target.INSTRUMENTS: (0, 20, -30, -10),
    Target.CONSOLE: (20, 55, -50, -15),
    Target.REAR_VIEW_MIRROR: (20, 50, 8, 30),
    Target.SIDE_MIRROR: (35, 70, -15, 8),
}


def find_target(yaw_deg: float, pitch_deg: float) -> Target | None:
    """Return the target of a gaze at `yaw_deg` and `pitch_deg` from forward, or None if there is none."""
    for target, (min_side_deg, max_side_deg, min_pitch_deg, max_pitch_deg) in _TARGET_BOUNDS_DEG.items():
        if min_side_deg <= abs(yaw_deg) < max_side_deg and min_pitch_deg <= pitch_deg < max_pitch_deg:
            return target
    return None

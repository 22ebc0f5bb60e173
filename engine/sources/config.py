"""How a source is read. This module has no heavy imports, because the command line reads it."""

from dataclasses import dataclass

from mvface.sources.devices.camera_mode import CameraMode
from mvface.sources.time_range import FULL_RANGE, TimeRange

ROTATIONS_DEG = (0, 90, 180, 270, -90)


@dataclass(frozen=True, kw_only=True)
class SourceConfig:
    """The settings of `open_source`. An invalid `rotation_deg` raises `ValueError`.

    Attributes:
        realtime: Whether to pace a video file or an image sequence by its timestamps, like a live source.
        waits_at_end: With `realtime`, whether to pause on the last frame instead of ending.
        reconnect: Whether to reopen a camera or stream after it disconnects.
        folder_rate_hz: Frame rate of a source that states none, such as an image sequence, or None for the default.
        independent: Whether to fit each frame separately instead of tracking.
        rotation_deg: Clockwise rotation to apply to every frame.
        time_range: The part of the source to read. For a live source it must start at 0.
        camera_mode: The mode to request from a camera, or None for the default.
    """

    realtime: bool = False
    waits_at_end: bool = False
    reconnect: bool = True
    folder_rate_hz: float | None = None
    independent: bool = False
    rotation_deg: int = 0
    time_range: TimeRange = FULL_RANGE
    camera_mode: CameraMode | None = None

    def __post_init__(self) -> None:
        if self.rotation_deg not in ROTATIONS_DEG:
            raise ValueError(f"rotation_deg must be one of {ROTATIONS_DEG}, got {self.rotation_deg!r}")


DEFAULT_SOURCE_CONFIG = SourceConfig()

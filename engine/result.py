"""The tracking result of one frame."""

from dataclasses import dataclass, replace

from mvface.driver.monitor import DriverMonitor
from mvface.driver.state import DriverState
from mvface.face import Face
from mvface.sources.base import Frame


@dataclass(frozen=True, eq=False)
class Result(Frame):
    """A frame and the faces tracked in it. It inherits `index`, `time_s`, `image` and `file` from `Frame`.

    Attributes:
        faces: The tracked faces, in ascending order of id.
        captured_s: The value of `time.perf_counter()` when the frame arrived.
        tracking_s: The time that the tracker spent on the frame.
        driver: The driver monitor's state, or None if no monitor was applied.
        is_independent: Whether the frame was fitted by itself, so that its ids only number its faces.
    """

    faces: list[Face]
    captured_s: float
    tracking_s: float
    driver: DriverState | None = None
    is_independent: bool = False

    def apply_driver_monitor(self, monitor: DriverMonitor) -> Result:
        """Update `monitor` with this frame, and return a copy with its state and only the driver's face."""
        state = monitor.update(self.faces, self.time_s)
        return replace(self, faces=[monitor.driver] if monitor.driver else [], driver=state)

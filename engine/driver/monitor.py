"""The public driver monitor: selects the driver among the tracked faces and applies the policy."""

import math
from dataclasses import dataclass, field

from mvface.driver.policy import DriverPolicy
from mvface.driver.selection import DriverSelector
from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, DriverChoice, DriverState, Event, Observation
from mvface.face import Face
from mvface.geometry.landmarks import OUTER_LIPS

_LIPS = slice(OUTER_LIPS[0], OUTER_LIPS[-1] + 1)
_MIN_LIP_CONFIDENCE = 0.5


class DriverMonitor:
    """Detects distraction and drowsiness in a sequence of frames. This is a demonstration, not a safety device.

    Args:
        settings: The thresholds, or None for the defaults.
        forward: Yaw and pitch, in degrees, of a head that faces the road, or None to estimate them continuously.
        driver: "auto" selects the face that is largest over time. "left" and "right" select by the side of the image,
            and (x, y) selects the face near that pixel.

    Attributes:
        settings: The thresholds in use.
        driver: The driver's face in the latest frame, or None.
        driver_choice: The `driver` argument.
        fixed_forward: The direction set by `forward` or `set_forward`, or None if it is estimated.

    Raises:
        ValueError: `forward` is not two angles in the range [-90, 90], or `driver` is none of the above.
    """

    def __init__(
        self,
        settings: DriverSettings | None = None,
        *,
        forward: tuple[float, float] | None = None,
        driver: DriverChoice = "auto",
    ) -> None:
        if forward is not None and not (len(forward) == 2 and all(abs(angle) <= 90 for angle in forward)):
            raise ValueError(f"forward must be (yaw, pitch) in the range [-90, 90] degrees, got {forward!r}")
        if not ((isinstance(driver, tuple) and len(driver) == 2) or driver in ("auto", "left", "right")):
            raise ValueError(f"driver must be 'auto', 'left', 'right' or a tuple (x, y), got {driver!r}")
        self.settings = settings or DriverSettings()
        self.driver: Face | None = None
        self.fixed_forward = None if forward is None else Direction(*forward)
        self.driver_choice = driver
        self._policy = DriverPolicy(self.settings, self.fixed_forward)
        self._selector = DriverSelector(driver)
        self._is_forward_requested = False

    def update(self, faces: list[Face], time_s: float) -> DriverState:
        """Process one frame. Call this for every frame, in order.

        Args:
            faces: All faces tracked in the frame, including passengers.
            time_s: The frame's timestamp.

        Returns:
            The driver's state, with the events that started or ended in this frame.

        Raises:
            ValueError: `time_s` is not finite.
        """
        if not math.isfinite(time_s):
            raise ValueError(f"time_s must be a finite number of seconds, got {time_s!r}")
        if self._is_forward_requested and self.driver is None:
            self._selector = DriverSelector(self.driver_choice)
        self.driver, is_new_person = self._selector.select_driver(faces, time_s)
        observation = _observe_face(self.driver) if self.driver else None
        if observation and self._is_forward_requested:
            self._is_forward_requested = False
            self.fixed_forward = self._policy.direction.fixed_forward = observation.direction
        if not is_new_person:
            return self._policy.update(observation, time_s)
        previous_events = self._policy.finish()
        self._policy = DriverPolicy(self.settings, self.fixed_forward)
        return self._policy.update(observation, time_s)._replace(ended=tuple(previous_events))

    def set_forward(self) -> None:
        """Use the driver's next head pose as the forward direction. Thread-safe.

        If there is no driver, one is selected again.
        """
        self._is_forward_requested = True

    def finish(self) -> list[Event]:
        """End and return the events that are still active. Call this when the source ends."""
        return self._policy.finish()

    def list_active_events(self) -> list[Event]:
        """Return the active events as if they ended with the latest frame, without ending them."""
        return self._policy.list_active_events()


@dataclass(frozen=True)
class DriverOptions:
    """The arguments of a `DriverMonitor`."""

    settings: DriverSettings = field(default_factory=DriverSettings)
    forward: tuple[float, float] | None = None
    driver: DriverChoice = "auto"

    def create_monitor(self) -> DriverMonitor:
        """Return a new monitor with these options."""
        return DriverMonitor(self.settings, forward=self.forward, driver=self.driver)


def _observe_face(face: Face) -> Observation:
    head = Direction(face.raw_pose.yaw, face.raw_pose.pitch)  # unlike `pose`, it does not depend on the smoothing
    gaze = face.gaze and Direction(face.gaze.yaw, face.gaze.pitch)
    is_mouth_visible = sum(face.point_confidence[_LIPS].tolist()) > _MIN_LIP_CONFIDENCE * len(OUTER_LIPS)
    return Observation(head, face.eye_openness, face.mouth_opening, gaze, face.action_units, is_mouth_visible)

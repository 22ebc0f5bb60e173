"""The input and output types of the driver monitor."""

import json
import math
from enum import StrEnum
from typing import Literal, NamedTuple

from mvface.driver.targets import Target, find_target

# The largest face, the face on one side of the image, or the face near a pixel (x, y).
type DriverChoice = Literal["auto", "left", "right"] | tuple[float, float]


class EventType(StrEnum):
    """The type of an `Event`. Alerts are listed first, in order of decreasing urgency."""

    UNRESPONSIVE = "unresponsive"
    SLEEP = "sleep"
    MICROSLEEP = "microsleep"
    LONG_DISTRACTION = "long_distraction"
    SHORT_DISTRACTION = "short_distraction"
    DROWSY = "drowsy"
    NO_DRIVER = "no_driver"
    EYES_NOT_VISIBLE = "eyes_not_visible"
    BLINK = "blink"
    YAWN = "yawn"

    @property
    def is_alert(self) -> bool:
        """Whether this type is shown while it is active. Blinks and yawns are only logged."""
        return self not in (EventType.BLINK, EventType.YAWN)

    @property
    def is_alarm(self) -> bool:
        """Whether this type is an alert that the driver must act on. Sunglasses are no reason to beep continuously."""
        return self.is_alert and self is not EventType.EYES_NOT_VISIBLE

    @property
    def label(self) -> str:
        """The display name, such as "Long distraction"."""
        return self.replace("_", " ").capitalize()


DISTRACTION_ALERTS = frozenset({EventType.LONG_DISTRACTION, EventType.SHORT_DISTRACTION})


class Attention(StrEnum):
    """What the driver is doing in one frame. The values are also the display text."""

    CALIBRATING = "learning where forward is"
    ON_ROAD = "watching the road"
    AWAY = "looking away"
    EYES_CLOSED = "eyes shut"
    EYES_NOT_VISIBLE = "eyes cannot be seen"
    NO_FACE = "no face"


class Zone(StrEnum):
    """Where the driver is looking. Left and right are the driver's own, in an image that is not mirrored."""

    ROAD = "road"
    LEFT = "left"
    RIGHT = "right"
    DOWN = "down"
    UP = "up"


class Signal(StrEnum):
    """The measurement that determined a `Zone`."""

    GAZE = "gaze"
    HEAD = "head"


class Drowsiness(StrEnum):
    """The drowsiness levels, in ascending order. The values are also the display text."""

    ALERT = "alert"
    SLIGHTLY_DROWSY = "slightly drowsy"
    DROWSY = "drowsy"


class Event(NamedTuple):
    """A completed alert, blink or yawn.

    Attributes:
        kind: The event type.
        start_s: When an alert was triggered, or when a blink or a yawn started.
        end_s: When the event ended.
        onset_s: When its cause began, such as the eye closure that led to a `sleep` alert.
    """

    kind: EventType
    start_s: float
    end_s: float
    onset_s: float

    def to_json(self) -> str:
        """Return the event as a single-line JSON object, with times rounded to milliseconds."""
        times_s = {name: round(getattr(self, name), 3) for name in ("start_s", "end_s", "onset_s")}
        return json.dumps({"kind": self.kind, **times_s})


class Direction(NamedTuple):
    """A head or gaze direction: `yaw_deg` and `pitch_deg`, with the signs of `Face.pose`."""

    yaw_deg: float
    pitch_deg: float

    def subtract(self, other: Direction) -> Direction:
        """Return this direction relative to `other`."""
        return Direction(self.yaw_deg - other.yaw_deg, self.pitch_deg - other.pitch_deg)


class Forward(NamedTuple):
    """The `head` and `gaze` directions of a driver who may be watching the road. They differ by a personal offset."""

    head: Direction
    gaze: Direction

    @property
    def lens_angle_deg(self) -> float:
        """The rotation of the head from the lens, plus that of the eyes in the head."""
        return math.hypot(*self.head) + math.dist(self.gaze, self.head)


class Observation(NamedTuple):
    """The measurements of the driver's face in one frame.

    Attributes:
        direction: The head direction.
        eye_openness: As `Face.eye_openness`; None if the eyes are not visible.
        mouth_opening: As `Face.mouth_opening`.
        gaze: The gaze direction, or None if no iris is visible.
        action_units: As `Face.action_units`.
        is_mouth_visible: False if a hand or a mask hides the lips.
    """

    direction: Direction
    eye_openness: float | None
    mouth_opening: float
    gaze: Direction | None = None
    action_units: dict[int, float] | None = None
    is_mouth_visible: bool = True


class DriverState(NamedTuple):
    """The driver monitor's result for one frame.

    Attributes:
        time_s: The frame's timestamp.
        attention: What the driver is doing.
        alert: The most urgent active alert, or None.
        begun: The alerts that were triggered in this frame, even if a more urgent one is active.
        ended: The events that ended in this frame.
        observation: The driver's measurements, or None if the driver is not visible.
        forward: The direction of a head that faces the road, or None before the first estimate.
        perclos: The fraction of recent time with closed eyes, or None until they have been visible for long enough.
        zone: Where the driver is looking, or None if that is unknown.
        signal: Whether `zone` follows the gaze or the head. None without a face, and during calibration.
        offset: The direction of `signal`, relative to its forward direction.
        elapsed_s: The time since the previous frame. It is 0 in a driver's first frame and after a discontinuity.
        road_distance: `offset` as a multiple of the road region's radius in its direction. Above 1 is away.
        forward_confidence: From 0 to 1. Below 1, `forward` is not confirmed, and there is no `zone`.
        drowsiness: The drowsiness level, or None while `perclos` is.
        closure_onset_s: When the eyes closed, if they have been closed for longer than a blink.
    """

    time_s: float
    attention: Attention
    alert: EventType | None
    begun: tuple[EventType, ...]
    ended: tuple[Event, ...]
    observation: Observation | None
    forward: Direction | None
    perclos: float | None
    zone: Zone | None
    signal: Signal | None
    offset: Direction | None
    elapsed_s: float = 0.0
    road_distance: float | None = None
    forward_confidence: float = 0.0
    drowsiness: Drowsiness | None = None
    closure_onset_s: float | None = None

    @property
    def target(self) -> Target | None:
        """What a glance away is aimed at, or None. The head alone covers too uncertain a part of the angle."""
        is_gaze_away = self.signal is Signal.GAZE and self.zone is not Zone.ROAD
        return find_target(*self.offset) if is_gaze_away and self.offset else None

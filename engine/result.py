"""The tracking result of one frame."""

from dataclasses import dataclass

from mvface.face import Face
from mvface.sources.base import Frame


@dataclass(frozen=True, eq=False)
class Result(Frame):
    """A frame and the faces tracked in it. It inherits `index`, `time_s`, `image` and `file` from `Frame`.

    Attributes:
        faces: The tracked faces, in ascending order of id.
        captured_s: The value of `time.perf_counter()` when the frame arrived.
        tracking_s: The time that the tracker spent on the frame.
        is_independent: Whether the frame was fitted by itself, so that its ids only number its faces.
    """

    faces: list[Face]
    captured_s: float
    tracking_s: float
    is_independent: bool = False

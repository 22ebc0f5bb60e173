"""What the protocols on the eyes share."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mvface.face import CLOSED_OPENNESS, Face
from mvface.sources.video.source import VideoSource
from mvface.tracking.tracker import Tracker


def has_closed_eyes(face: Face | None) -> bool:
    """Return whether `face` reads closed. A missing face and unreadable eyes do not."""
    return face is not None and face.eye_openness is not None and face.eye_openness <= CLOSED_OPENNESS


def track_video(path: Path, tracker: Tracker) -> Iterator[tuple[float, list[Face]]]:
    """Yield the timestamp and the faces of each frame of the video at `path`."""
    with closing(VideoSource(path)) as source:
        for frame in source.read_frames():
            yield frame.time_s, tracker.update(frame.image, frame.time_s)

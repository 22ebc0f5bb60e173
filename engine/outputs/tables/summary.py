"""Summarizes each person in a video: time in view, blinks, smiling and looking at the camera."""

import math
from collections import defaultdict
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from mvface.attributes.blinks import BlinkDetector, BlinkThresholds
from mvface.face import ACTIVE_PROBABILITY, SMILE_ACTION_UNIT, Face
from mvface.outputs.sink import InapplicableOutputError, SinkContext, TextSink
from mvface.result import Result
from mvface.utils.timers import is_frame_gap

_MAX_CAMERA_GAZE_DEG = 10.0
_MAX_BLINK_FRAME_INTERVAL_S = 0.15  # at a lower frame rate, many blinks fall between two frames

_CSV_DECIMALS = (0, 3, 3, 0, 3, 3, 0, 1, 3, 3)  # for each field of `PersonSummary`


class PersonSummary(NamedTuple):
    """The totals for one face id. A value is None if it was not measurable in any frame.

    Attributes:
        face_id: The `Face.id`.
        first_seen_s: Timestamp of the person's first frame.
        last_seen_s: Timestamp of their last frame.
        frame_count: Number of frames that contain them.
        time_in_view_s: Total duration of those frames.
        eyes_measured_s: The part of that time in which a blink was detectable.
        blink_count: Number of blinks.
        blinks_per_minute: `blink_count` per minute of `eyes_measured_s`.
        smiling_fraction: The fraction of the time with action units in which action unit 12 is active.
        looking_at_camera_fraction: The fraction of the time with a gaze in which it is within 10 degrees of the lens.
    """

    face_id: int
    first_seen_s: float
    last_seen_s: float
    frame_count: int
    time_in_view_s: float
    eyes_measured_s: float
    blink_count: int | None
    blinks_per_minute: float | None
    smiling_fraction: float | None
    looking_at_camera_fraction: float | None


class SummaryBuilder:
    """Accumulates a `PersonSummary` for each id. A frame lasts until the next one, so frame rates may vary."""

    def __init__(self) -> None:
        self._people: dict[int, _PersonTotals] = {}
        self._pending_faces: list[Face] = []  # of the latest frame, whose duration is not known yet
        self._pending_time_s: float | None = None
        self._interval_s = 0.0  # the latest one that was no gap
        self._previous_interval_s = math.inf
        self._frame_index = 0

    def add_frame(self, faces: list[Face], time_s: float) -> None:
        """Add the `faces` of the next frame."""
        if self._pending_time_s is not None:
            interval_s = time_s - self._pending_time_s
            is_gap = is_frame_gap(interval_s, self._previous_interval_s)
            self._previous_interval_s = interval_s
            if not is_gap:
                self._interval_s = interval_s
            self._count_pending_faces(self._pending_time_s)
            self._frame_index += 2 if is_gap else 1  # no blink spans a gap
        self._pending_faces, self._pending_time_s = faces, time_s

    def finish_summaries(self) -> list[PersonSummary]:
        """Count the last frame, which lasts as long as the one before it, and return the summaries by ascending id."""
        if self._pending_time_s is not None:
            self._count_pending_faces(self._pending_time_s)
            self._pending_time_s = None
        return [totals.build_summary(face_id) for face_id, totals in sorted(self._people.items())]

    def _count_pending_faces(self, time_s: float) -> None:
        for face in self._pending_faces:
            if face.id not in self._people:
                self._people[face.id] = _PersonTotals(time_s)
            self._people[face.id].add_frame(face, self._frame_index, time_s, self._interval_s)


def summarize_people(results: Iterable[Result | tuple[list[Face], float]]) -> list[PersonSummary]:
    """Return a summary for each face id in `results`, by ascending id.

    Args:
        results: The results of one source or, from a `Tracker`, a pair (faces, time_s) for each frame, in order. They
            are read once, and not kept.

    Raises:
        TypeError: An item is neither.
        ValueError: The results are independently fitted images.
    """
    builder = SummaryBuilder()
    for result in results:
        match result:
            case Result(is_independent=True):
                raise ValueError("results must be tracked frames: an id in independently fitted images is not a person")
            case Result():
                builder.add_frame(result.faces, result.time_s)
            case (list(faces), Real() as time_s):
                builder.add_frame(faces, float(time_s))
            case _:
                raise TypeError(
                    f"results must contain Result objects or (faces, time_s) pairs, got {type(result).__name__}"
                )
    return builder.finish_summaries()


class SummarySink(TextSink):
    """One CSV row per person."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        if context.source.is_independent:
            raise InapplicableOutputError("a summary requires a video, and these are unrelated images")
        super().__init__(path, context)
        self._builder = SummaryBuilder()

    def write_result(self, result: Result) -> None:
        self._builder.add_frame(result.faces, result.time_s)

    def format_end(self) -> str:
        return format_summary_csv(self._builder.finish_summaries())


def format_summary_csv(summaries: Iterable[PersonSummary]) -> str:
    """Return a header, and one line for each of `summaries`. None is blank."""
    lines = [",".join(PersonSummary._fields)]
    for summary in summaries:
        cells = zip(summary, _CSV_DECIMALS, strict=True)
        lines.append(",".join("" if value is None else f"{value:.{decimals}f}" for value, decimals in cells))
    return "\n".join(lines) + "\n"


class _PersonTotals:
    def __init__(self, first_seen_s: float) -> None:
        self._first_seen_s = self._last_seen_s = first_seen_s
        self._frame_count = self._blink_count = self._last_frame_index = 0
        self._time_in_view_s = self._eyes_measured_s = 0.0
        self._blinks = BlinkDetector(BlinkThresholds())
        self._smiling_s, self._looking_s = defaultdict[bool, float](float), defaultdict[bool, float](float)  # by value

    def add_frame(self, face: Face, frame_index: int, time_s: float, duration_s: float) -> None:
        if frame_index != self._last_frame_index + 1:
            self._blinks.update(None, time_s)
        self._last_frame_index, self._last_seen_s = frame_index, time_s
        self._frame_count += 1
        self._time_in_view_s += duration_s
        eye_openness = face.eye_openness if duration_s <= _MAX_BLINK_FRAME_INTERVAL_S else None
        if eye_openness is not None:
            self._eyes_measured_s += duration_s
        if self._blinks.update(eye_openness, time_s):
            self._blink_count += 1
        if face.action_units is not None:
            self._smiling_s[face.action_units[SMILE_ACTION_UNIT] >= ACTIVE_PROBABILITY] += duration_s
        if face.gaze is not None:
            self._looking_s[math.hypot(*face.gaze) <= _MAX_CAMERA_GAZE_DEG] += duration_s

    def build_summary(self, face_id: int) -> PersonSummary:
        eyes_measured_s = self._eyes_measured_s
        return PersonSummary(
            face_id,
            self._first_seen_s,
            self._last_seen_s,
            self._frame_count,
            self._time_in_view_s,
            eyes_measured_s,
            self._blink_count if eyes_measured_s else None,
            60 * self._blink_count / eyes_measured_s if eyes_measured_s else None,
            _compute_true_fraction(self._smiling_s),
            _compute_true_fraction(self._looking_s),
        )


def _compute_true_fraction(durations_s: defaultdict[bool, float]) -> float | None:
    return durations_s[True] / known_s if (known_s := sum(durations_s.values())) else None

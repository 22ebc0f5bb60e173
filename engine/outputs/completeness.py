"""How much of its source a run covered. Every summary, report and metadata file reads this one record."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mvface.sources.base import Frame, Source
from mvface.utils.formatting import format_count, format_timestamp

_MAX_NAMED_SKIPPED_COUNT = 10


@dataclass
class Completeness:
    """What a run read, and what it left out. It is incomplete until `record_end` says otherwise.

    Attributes:
        frame_count: Number of frames written.
        last_time_s: Timestamp of the last one.
        expected_end_s: Where the source or its time range ends, or None if that is unknown.
        has_ended: Whether the source was read to its end. Stopping a camera or a live stream is its end.
        decode_error: Why frames are missing from a corrupt source, or an empty string.
        dropped_count: Number of frames of a live source that were dropped.
        skipped_paths: The entries of the source directory that are not images.
        has_omitted_faces: Whether more faces were seen than the tracker had slots for.
        audio_error: Why the video lacks some or all of the source's audio, or an empty string.
    """

    frame_count: int = 0
    last_time_s: float = 0.0
    expected_end_s: float | None = None
    has_ended: bool = False
    decode_error: str = ""
    dropped_count: int = 0
    skipped_paths: tuple[Path, ...] = ()
    has_omitted_faces: bool = False
    audio_error: str = ""

    @property
    def is_complete(self) -> bool:
        """Whether the whole source was read and decoded."""
        return self.has_ended and not self.decode_error

    def record_frame(self, frame: Frame) -> None:
        """Count `frame`."""
        self.frame_count += 1
        self.last_time_s = frame.time_s

    def record_end(self, source: Source, was_stopped: bool, dropped_count: int = 0) -> None:
        """Record that no more frames will be read from `source`, because it ended or `was_stopped`."""
        self.has_ended = source.is_endless or not was_stopped
        self.expected_end_s = source.duration_s and source.start_s + source.duration_s
        self.decode_error, self.skipped_paths = source.decode_error, source.skipped_paths
        self.dropped_count = dropped_count

    def describe_omissions(self) -> list[str]:
        """Return one clause for each thing that was left out."""
        position = format_timestamp(self.last_time_s, 1)
        if self.expected_end_s:
            position += f" of {format_timestamp(self.expected_end_s, 1)}"
        names = [path.name for path in self.skipped_paths[:_MAX_NAMED_SKIPPED_COUNT]]
        if unnamed_count := len(self.skipped_paths) - len(names):
            names.append(f"and {unnamed_count} more")
        clauses = (
            (self.decode_error, self.decode_error),
            (not self.has_ended, f"interrupted at {position}"),
            (self.dropped_count, f"dropped {format_count(self.dropped_count, 'frame')}"),
            (self.has_omitted_faces, "more faces were in view; to track them, raise --max-faces (Faces in the GUI)"),
            (self.audio_error, f"the video lacks audio, because {self.audio_error}"),
            (names, f"skipped {format_count(len(self.skipped_paths), 'non-image file')} ({', '.join(names)})"),
        )
        return [clause for applies, clause in clauses if applies]

    def to_dict(self) -> dict[str, Any]:
        """Return the record for a metadata file. The keys are a stored format."""
        return {
            "is_complete": self.is_complete,
            "frame_count": self.frame_count,
            "last_timestamp_s": round(self.last_time_s, 6),
            "expected_end_s": self.expected_end_s,
            "dropped_frame_count": self.dropped_count,
            "has_omitted_faces": self.has_omitted_faces,
            "omissions": self.describe_omissions(),
        }

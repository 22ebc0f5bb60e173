"""Writes results to all requested outputs."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mvface.driver.monitor import DriverMonitor
from mvface.driver.result import DRIVER_FIELDS, DriverResult, get_driver_state
from mvface.driver.state import Event
from mvface.errors import OutputError
from mvface.face import get_largest_face
from mvface.outputs.analysis_outputs import open_analysis_outputs
from mvface.outputs.files.metadata import Metadata
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.write_errors import ClosedPipeError
from mvface.outputs.files.writing import LineWriter, stage_text
from mvface.outputs.network.opentrack import OpentrackSender
from mvface.outputs.tables.field_groups import DEFAULT_FIELD_GROUPS, FieldGroup
from mvface.outputs.tables.fields import select_fields
from mvface.outputs.tables.serialization import CsvFormatter, JsonFormatter, format_events, format_pts
from mvface.outputs.video.video_writer import VideoWriter
from mvface.rendering.overlay import build_primitives
from mvface.result import Result
from mvface.sources.base import Source
from mvface.sources.devices.microphone import open_microphone

if TYPE_CHECKING:
    from mvface.driver.report import DriverReport

_FILE_CHECK_INTERVAL_S = 1.0


@dataclass(frozen=True)
class OutputTargets:
    """The destination of each output. None disables an output.

    Attributes:
        video: The annotated video.
        csv: One row per face and frame.
        jsonl: One JSON line per frame.
        pts: The landmarks of the first frame's largest face.
        events: One JSON line per driver event.
        report: The HTML driver report.
        opentrack: The (host, port) that receives the head pose.
        records_microphone: Whether the video gets the default microphone's audio. The source must be live.
        parquet: The CSV's rows, with types.
        summary: One CSV row per person.
        crops: The directory that receives an aligned crop of every face. It is not among `paths`.
    """

    video: Path | None = None
    csv: Path | None = None
    jsonl: Path | None = None
    pts: Path | None = None
    events: Path | None = None
    report: Path | None = None
    opentrack: tuple[str, int] | None = None
    records_microphone: bool = False
    parquet: Path | None = None
    summary: Path | None = None
    crops: Path | None = None

    @property
    def paths(self) -> list[Path]:
        """The paths of the enabled file outputs."""
        paths = self.video, self.csv, self.jsonl, self.pts, self.events, self.report, self.parquet, self.summary
        return [path for path in paths if path]


class ResultWriter:
    """A context manager that opens the outputs, writes results to them, and finalizes them on exit.

    Args:
        targets: The outputs to write.
        transaction: The transaction in which to stage the files. The caller commits it after the block.
        source: The source of the results.
        first_result: The first result that will be written. It determines the columns and the .pts file.
        layers: The overlay to draw on the video, or None for no overlay.
        field_groups: The groups of CSV columns and JSON keys to write.
        monitor: The driver monitor that was applied to the results. The report requires it.
        metadata: Describes the run in the Parquet file.
        copies_audio: Whether to copy the source's audio into the video.

    Raises:
        OutputError: An output cannot be opened, written or finalized.
        SourceError: The microphone cannot be used. No file has been staged.
    """

    def __init__(
        self,
        targets: OutputTargets,
        transaction: OutputTransaction,
        source: Source,
        first_result: Result,
        layers: frozenset[str] | None,
        *,
        field_groups: frozenset[FieldGroup] = DEFAULT_FIELD_GROUPS,
        monitor: DriverMonitor | None = None,
        metadata: Metadata | None = None,
        copies_audio: bool = True,
    ) -> None:
        self._transaction = transaction
        self._layers = layers
        self._video_start_s = source.start_s
        self._next_file_check_s = first_result.captured_s + _FILE_CHECK_INTERVAL_S
        fields = select_fields(
            field_groups,
            has_file=first_result.file is not None,
            extra_fields=DRIVER_FIELDS if get_driver_state(first_result) or monitor else (),
        )
        self._csv_formatter = CsvFormatter(fields)
        self._json_formatter = JsonFormatter(fields)
        with ExitStack() as stack:

            def open_lines(path: Path | None) -> LineWriter | None:
                return stack.enter_context(closing(LineWriter(path, transaction))) if path else None

            microphone = stack.enter_context(open_microphone(source)) if targets.records_microphone else None
            self._analysis_outputs = open_analysis_outputs(targets, transaction, stack, first_result, fields, metadata)
            self._opentrack = targets.opentrack and stack.enter_context(closing(OpentrackSender(*targets.opentrack)))
            self._video = None
            if targets.video:
                video = VideoWriter(
                    targets.video,
                    source.rate_hz,
                    source.color_tags,
                    microphone or (source.audio_track if copies_audio else None),
                    source.is_live,
                    partial_path=transaction.stage_file(targets.video),
                )
                self._video = stack.enter_context(closing(video))
            self._csv = open_lines(targets.csv)
            self._jsonl = open_lines(targets.jsonl)
            self._events = open_lines(targets.events)
            self._report = targets.report and monitor and self._open_report(targets.report, source.name, monitor, stack)
            if self._csv:
                self._csv.write(self._csv_formatter.header)
            if targets.pts and (largest_face := get_largest_face(first_result.faces)):
                stage_text(targets.pts, format_pts(largest_face), transaction)
            self._open_outputs = stack.pop_all()

    def write_result(self, result: Result) -> None:
        """Write `result`, and the driver events that ended in it, to every output."""
        if result.captured_s >= self._next_file_check_s:  # or a camera could record into a removed directory for hours
            self._next_file_check_s = result.captured_s + _FILE_CHECK_INTERVAL_S
            self._transaction.check_staged_files()
        first_face = result.faces[0] if result.faces else None
        if self._opentrack and first_face:
            self._opentrack.send_pose(first_face)
        if self._csv:
            self._csv.write(self._csv_formatter.format_rows(result))
        if self._jsonl:
            self._jsonl.write(self._json_formatter.format_line(result))
        for write_result in self._analysis_outputs:
            write_result(result)
        if isinstance(result, DriverResult):
            if self._report:
                self._report.add_state(result.driver, result, first_face)
            self.write_events(result.driver.ended)
        if self._video:
            primitives = build_primitives(result, self._layers, self._video.compute_viewport(result.size_px))
            self._video.write(result.buffer, result.time_s - self._video_start_s, primitives, result.captured_s)

    def write_events(self, events: Sequence[Event]) -> None:
        """Write `events` to the event log and the driver report."""
        if self._report:
            self._report.add_events(events)
        if self._events and events:
            self._events.write(format_events(events))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        try:
            self._open_outputs.close()
        except OutputError:
            if error is None or isinstance(error, ClosedPipeError):  # otherwise, `error` is the root cause
                raise

    def _open_report(self, path: Path, source_name: str, monitor: DriverMonitor, stack: ExitStack) -> DriverReport:
        """Return a report that is written to `path` when `stack` closes."""
        from mvface.driver.report import DriverReport  # deferred: Jinja and Pillow would slow every startup

        report = DriverReport(source_name)
        stack.callback(lambda: stage_text(path, report.render_html(monitor), self._transaction))
        return report

"""Tracks one source into its outputs. `track`, `monitor`, batch workers and the GUI's export all use this."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job_metadata import describe_job
from mvface.app.runtime.precompile import precompile_kernels
from mvface.driver.monitor import DriverMonitor
from mvface.driver.result import DriverResult, apply_monitor
from mvface.driver.state import Event, EventType
from mvface.errors import DamagedSourceError, OutputError, SourceError
from mvface.outputs.files.metadata import Metadata, write_metadata_file
from mvface.outputs.files.names import format_paths
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.write_errors import ClosedPipeError
from mvface.outputs.result_writer import OutputTargets, ResultWriter
from mvface.outputs.tables.field_groups import DEFAULT_FIELD_GROUPS, FieldGroup
from mvface.pipeline import open_pipeline
from mvface.rendering.layers import DEFAULT_LAYERS
from mvface.result import Result
from mvface.sources.base import Source
from mvface.sources.config import SourceConfig
from mvface.sources.devices.camera_mode import CameraMode
from mvface.sources.factory import PhotoNames, SourceName, open_source
from mvface.sources.time_range import FULL_RANGE, TimeRange
from mvface.tracking.config import TrackerConfig
from mvface.utils.formatting import format_count

type ResultCallback = Callable[[Source, Result], None]

_MAX_NAMED_SKIPPED_COUNT = 10


@dataclass(frozen=True)
class Job:
    """A picklable description of one tracking run.

    Attributes:
        source: The source to open.
        outputs: The outputs to write.
        tracker_config: The tracker's settings.
        realtime: Whether to pace a file by its timestamps, like a live source.
        folder_rate_hz: Frame rate of an image sequence, or None for the default.
        monitor: The driver monitor to apply to each result, if any.
        layers: The overlay to draw on the video, or None for no overlay.
        field_groups: The groups of CSV columns and JSON keys to write.
        independent: Whether to fit each frame separately instead of tracking.
        rotation_deg: Clockwise rotation to apply to every frame.
        time_range: The part of the source to track.
        camera_mode: The mode to request from a camera, or None for the default.
        overwrite: Whether an existing output file may be replaced.
        commits_interrupted: Whether an interrupted job moves its files to their targets, where that replaces nothing.
    """

    source: SourceName | PhotoNames
    outputs: OutputTargets
    tracker_config: TrackerConfig
    realtime: bool = False
    folder_rate_hz: float | None = None
    monitor: DriverMonitor | None = None
    layers: frozenset[str] | None = DEFAULT_LAYERS
    field_groups: frozenset[FieldGroup] = DEFAULT_FIELD_GROUPS
    independent: bool = False
    rotation_deg: int = 0
    time_range: TimeRange = FULL_RANGE
    camera_mode: CameraMode | None = None
    overwrite: bool = False
    commits_interrupted: bool = True


@dataclass
class JobResult:
    """The statistics and the files of one job.

    Attributes:
        source_name: The source's display name.
        frame_count: Number of frames written.
        face_frame_count: Number of those frames that contain a face.
        dropped_count: Number of frames of a live source that were dropped.
        tracking_s: Total time spent in the tracker.
        elapsed_s: Wall-clock time, excluding startup.
        event_counts: Number of driver events of each type.
        decode_error: The source's decode error, or an empty string.
        was_interrupted: Whether cancellation stopped a finite source, or a closed pipe stopped any source.
        was_pipe_closed: Whether the reader of an output closed its pipe.
        skipped_paths: The entries of the source directory that were not read.
        written_paths: The targets that were committed.
        partial_paths: The files that kept their partial names, because the source was not tracked completely.
        unwritten_paths: The targets that have no result: the .pts file of an image without a face.
        previous_paths: The new names of the old files at `unwritten_paths`.
        metadata: The version, models, source and settings that the outputs record.
    """

    source_name: str
    frame_count: int = 0
    face_frame_count: int = 0
    dropped_count: int = 0
    tracking_s: float = 0.0
    elapsed_s: float = 0.0
    event_counts: Counter[EventType] = field(default_factory=Counter)
    decode_error: str = ""
    was_interrupted: bool = False
    was_pipe_closed: bool = False
    skipped_paths: tuple[Path, ...] = ()
    written_paths: list[Path] = field(default_factory=list)
    partial_paths: list[Path] = field(default_factory=list)
    unwritten_paths: list[Path] = field(default_factory=list)
    previous_paths: list[Path] = field(default_factory=list)
    metadata: Metadata = field(default_factory=dict)

    def count_result(self, result: Result) -> None:
        """Add `result`, and the driver events that ended in it, to the totals."""
        self.frame_count += 1
        self.tracking_s += result.tracking_s
        if result.faces:
            self.face_frame_count += 1
        if isinstance(result, DriverResult):
            self.count_events(result.driver.ended)

    def count_events(self, events: Iterable[Event]) -> None:
        """Add `events` to the totals."""
        self.event_counts.update(event.kind for event in events)

    def format_summary(self) -> str:
        """Return the statistics as one line."""
        frames = format_count(self.frame_count, "frame")
        if self.dropped_count:
            frames += f" ({self.dropped_count} dropped)"
        mean_tracking_ms = 1000 * self.tracking_s / max(self.frame_count, 1)
        parts = [
            f"{self.source_name}: {frames} in {self.elapsed_s:.1f} s, {self.face_frame_count} with a face, "
            f"tracking {mean_tracking_ms:.2f} ms per frame"
        ]
        if events := [f"{self.event_counts[kind]} {kind}" for kind in EventType if self.event_counts[kind]]:
            parts.append(", ".join(events))
        if self.skipped_paths:
            names = [path.name for path in self.skipped_paths[:_MAX_NAMED_SKIPPED_COUNT]]
            if unnamed_count := len(self.skipped_paths) - len(names):
                names.append(f"and {unnamed_count} more")
            parts.append(f"skipped {format_count(len(self.skipped_paths), 'non-image file')} ({', '.join(names)})")
        if self.decode_error:
            parts.append(self.decode_error)
        if self.was_interrupted:
            parts.append("interrupted")
        return "; ".join(parts)

    def describe_files(self) -> list[str]:
        """Return one clause for each kind of file that the job wrote, omitted or renamed."""
        templates = (
            ("wrote {}", self.written_paths),
            ("left incomplete results in {}, so that they replace no file", self.partial_paths),
            ("did not write {}, because the image has no face", self.unwritten_paths),
            ("renamed the old file to {}", self.previous_paths),
        )
        return [template.format(format_paths(paths)) for template, paths in templates if paths]


def run_job(
    job: Job, on_result: ResultCallback | None = None, cancellation: CancellationToken | None = None
) -> JobResult:
    """Track a source until it ends or the job is canceled, and finalize and commit the outputs.

    The results of an interrupted job or a corrupt source never replace a file; they then keep their partial names.

    Args:
        job: The source, outputs and settings.
        on_result: Called with the source and each result, after the result is written. An exception aborts the job.
        cancellation: Stops the job when it is canceled.

    Returns:
        The job's statistics. A corrupt source is reported there instead of being raised.

    Raises:
        MvfaceError: The source, the models or an output cannot be used. Nothing is committed, and the message names
            the partial files.
    """
    cancellation = cancellation or CancellationToken()
    source = open_source(
        job.source,
        SourceConfig(
            realtime=job.realtime,
            folder_rate_hz=job.folder_rate_hz,
            independent=job.independent,
            rotation_deg=job.rotation_deg,
            time_range=job.time_range,
            camera_mode=job.camera_mode,
        ),
    )
    job_result = JobResult(source.name)
    precompile_kernels(job.tracker_config)
    with OutputTransaction(job.outputs.paths, job.overwrite) as transaction:
        with open_pipeline(source, job.tracker_config) as pipeline, cancellation.register_callback(pipeline.stop):
            start_s = time.perf_counter()

            def read_results() -> Iterator[Result]:
                yield from pipeline
                # Cancellation is how a camera normally ends. One after this point, during finalization, omits no frame.
                job_result.was_interrupted = cancellation.is_canceled and not source.is_endless

            try:
                _write_results(job, transaction, source, read_results(), job_result, on_result)
            except ClosedPipeError:
                job_result.was_pipe_closed = job_result.was_interrupted = True
        if not job_result.frame_count:
            transaction.discard()
        elif job.commits_interrupted or not job_result.was_interrupted:
            is_complete = not (job_result.was_interrupted or job_result.decode_error)
            transaction.commit(is_complete=is_complete, unwritten_targets=job_result.unwritten_paths)
    if job.outputs.csv and job.outputs.csv in transaction.written_paths:
        write_metadata_file(job.outputs.csv, job_result.metadata)
    job_result.elapsed_s = time.perf_counter() - start_s
    job_result.dropped_count = pipeline.dropped_count
    job_result.skipped_paths = source.skipped_paths
    job_result.written_paths = transaction.written_paths
    job_result.partial_paths = transaction.partial_paths
    job_result.previous_paths = transaction.previous_paths
    return job_result


def _write_results(
    job: Job,
    transaction: OutputTransaction,
    source: Source,
    results: Iterator[Result],
    job_result: JobResult,
    on_result: ResultCallback | None,
) -> None:
    result = next(results, None)  # the source's metadata is valid only after its first frame
    if result is None:
        if source.is_endless:
            raise SourceError(f"cannot read {source.name}: no frame was received")
        return
    if job.outputs.pts and not result.faces:
        job_result.unwritten_paths.append(job.outputs.pts)
    job_result.metadata = describe_job(job, source)
    with ResultWriter(
        job.outputs,
        transaction,
        source,
        result,
        job.layers,
        field_groups=job.field_groups,
        monitor=job.monitor,
        metadata=job_result.metadata,
    ) as writer:

        def finish_monitor() -> None:
            if job.monitor:
                active_events = job.monitor.finish()
                job_result.count_events(active_events)
                writer.write_events(active_events)

        try:
            while result is not None:
                if job.monitor:
                    result = apply_monitor(job.monitor, result)
                writer.write_result(result)
                job_result.count_result(result)
                if on_result:
                    on_result(source, result)
                result = next(results, None)
        except DamagedSourceError as error:
            job_result.decode_error = str(error)
        except BaseException:
            with suppress(OutputError):  # it would hide the root cause
                finish_monitor()
            raise
        finish_monitor()

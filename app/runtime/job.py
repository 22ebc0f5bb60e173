"""Tracks one source into its outputs. `track`, `monitor`, batch workers and the GUI's export all use this."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import mvface
from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.precompile import precompile_kernels
from mvface.app.runtime.sinks import open_sinks, select_result_fields
from mvface.driver.monitor import DriverOptions
from mvface.driver.result import DriverResult, apply_monitor
from mvface.driver.sinks import DriverSinkContext
from mvface.driver.state import EventType
from mvface.errors import DamagedSourceError, SourceError
from mvface.model_bundle import load_models
from mvface.outputs.config import OutputConfig
from mvface.outputs.files.metadata import GENERATOR, write_metadata_file
from mvface.outputs.files.transaction import OutputTransaction
from mvface.outputs.files.write_errors import ClosedPipeError
from mvface.outputs.sink import SinkContext
from mvface.pipeline import Pipeline, open_pipeline
from mvface.result import Result
from mvface.sources.base import Source
from mvface.sources.config import SourceConfig
from mvface.sources.factory import PhotoNames, SourceName, open_source
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig
from mvface.utils.formatting import format_count

type ResultCallback = Callable[[Source, Result], None]

_MAX_NAMED_SKIPPED_COUNT = 10


@dataclass(frozen=True)
class Job:
    """A picklable description of one tracking run.

    Attributes:
        driver_options: The driver monitor to apply to each result, if any.
        commits_interrupted: Whether an interrupted job moves its files to their targets, where that replaces nothing.
        commits_corrupt: Whether the results of a corrupt source may replace existing files.
    """

    source: SourceName | PhotoNames
    outputs: OutputConfig = field(default_factory=OutputConfig)
    tracker_config: TrackerConfig = DEFAULT_CONFIG
    source_config: SourceConfig = field(default_factory=SourceConfig)
    driver_options: DriverOptions | None = None
    commits_interrupted: bool = True
    commits_corrupt: bool = False

    def describe_settings(self) -> dict[str, Any]:
        """Return the settings that affect the results. The keys are stored in metadata files and batch journals."""
        tracker, source, time_range = self.tracker_config, self.source_config, self.source_config.time_range
        return {
            "max_faces": tracker.max_faces,
            "method": str(tracker.method),
            "smoothing": tracker.smoothing,
            "focal_px": tracker.focal_px,
            "fps": source.folder_rate_hz,
            "independent": source.independent,
            "rotation_deg": source.rotation_deg,
            "start_s": time_range.start_s,
            "end_s": time_range.end_s if math.isfinite(time_range.end_s) else None,
            "realtime": source.realtime,
            "fields": sorted(map(str, self.outputs.field_groups)),
            "driver_monitor": self.driver_options is not None,
        }


@dataclass
class JobResult:
    """The statistics and the files of one job.

    Attributes:
        face_frame_count: Number of frames that contain a face.
        dropped_count: Number of frames of a live source that were dropped.
        tracking_s: Total time spent in the tracker.
        elapsed_s: Wall-clock time, excluding startup.
        was_interrupted: Whether cancellation stopped a finite source, or a closed pipe stopped any source.
        skipped_paths: The entries of the source directory that were not read.
        written_paths: The targets that were committed.
        partial_paths: The files that kept their partial names, because the source was not tracked completely.
        file_notes: One clause for each kind of file that the job wrote, omitted or renamed.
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
    file_notes: list[str] = field(default_factory=list)

    def count_result(self, result: Result) -> None:
        """Add `result`, and the driver events that ended in it, to the totals."""
        self.frame_count += 1
        self.tracking_s += result.tracking_s
        self.face_frame_count += bool(result.faces)
        if isinstance(result, DriverResult):
            self.event_counts.update(event.kind for event in result.driver.ended)

    def format_summary(self) -> str:
        """Return the statistics and the files as one line."""
        frames = format_count(self.frame_count, "frame")
        if self.dropped_count:
            frames += f" ({self.dropped_count} dropped)"
        mean_tracking_ms = 1000 * self.tracking_s / max(self.frame_count, 1)
        parts = [
            f"{self.source_name}: {frames} in {self.elapsed_s:.1f} s, {self.face_frame_count} with a face, "
            f"tracking {mean_tracking_ms:.2f} ms per frame",
            ", ".join(f"{self.event_counts[kind]} {kind}" for kind in EventType if self.event_counts[kind]),
        ]
        if self.skipped_paths:
            names = [path.name for path in self.skipped_paths[:_MAX_NAMED_SKIPPED_COUNT]]
            if unnamed_count := len(self.skipped_paths) - len(names):
                names.append(f"and {unnamed_count} more")
            parts.append(f"skipped {format_count(len(self.skipped_paths), 'non-image file')} ({', '.join(names)})")
        parts += [self.decode_error, "interrupted" if self.was_interrupted else "", *self.file_notes]
        return "; ".join(filter(None, parts))


def run_job(
    job: Job, on_result: ResultCallback | None = None, cancellation: CancellationToken | None = None
) -> JobResult:
    """Track a source until it ends or `cancellation` stops it, and finalize and commit the outputs.

    `on_result` is called after each result is written. A corrupt source is reported in the return value.

    Raises:
        MvfaceError: The source, the models or an output cannot be used. Nothing is committed, and the message names
            the partial files.
    """
    cancellation = cancellation or CancellationToken()
    source = open_source(job.source, job.source_config)
    job_result = JobResult(source.name)
    precompile_kernels(job.tracker_config)
    with OutputTransaction(job.outputs.paths, job.outputs.overwrite) as transaction:
        with open_pipeline(source, job.tracker_config) as pipeline, cancellation.register_callback(pipeline.stop):
            start_s = time.perf_counter()
            results = _read_results(pipeline, cancellation, job_result)
            try:
                _write_results(job, transaction, source, results, job_result, on_result)
            except ClosedPipeError:
                job_result.was_pipe_closed = job_result.was_interrupted = True
        if not job_result.frame_count:
            transaction.discard()
        elif job.commits_interrupted or not job_result.was_interrupted:
            is_corrupt = job_result.decode_error and not job.commits_corrupt
            transaction.commit(is_complete=not (job_result.was_interrupted or is_corrupt))
    if (csv_path := job.outputs.targets.get("csv")) in transaction.written_paths:
        write_metadata_file(csv_path, _describe_run(job, source))
    job_result.elapsed_s = time.perf_counter() - start_s
    job_result.dropped_count, job_result.skipped_paths = pipeline.dropped_count, source.skipped_paths
    job_result.written_paths, job_result.partial_paths = transaction.written_paths, transaction.partial_paths
    job_result.file_notes = transaction.describe_files()
    return job_result


def _describe_run(job: Job, source: Source) -> dict[str, Any]:
    return {
        "generator": GENERATOR,
        "version": mvface.__version__,
        "model_hash": load_models(job.tracker_config.models).model_hash,
        "source": source.name,  # unlike `job.source`, it has no credentials
        "settings": job.describe_settings() | {"independent": source.is_independent},
    }


def _read_results(pipeline: Pipeline, cancellation: CancellationToken, job_result: JobResult) -> Iterator[Result]:
    """Yield the results, and record in `job_result` why they ended."""
    try:
        yield from pipeline
    except DamagedSourceError as error:
        if not job_result.frame_count:
            raise
        job_result.decode_error = str(error)
    if pipeline.source.is_endless and not job_result.frame_count:
        raise SourceError(f"cannot read {pipeline.source.name}: no frame was received")
    # Cancellation is how a camera normally ends. One after this point, during finalization, omits no frame.
    job_result.was_interrupted = cancellation.is_canceled and not pipeline.source.is_endless


def _write_results(
    job: Job,
    transaction: OutputTransaction,
    source: Source,
    results: Iterator[Result],
    job_result: JobResult,
    on_result: ResultCallback | None,
) -> None:
    if monitor := job.driver_options and job.driver_options.create_monitor():
        results = map(partial(apply_monitor, monitor), results)
    if not (first_result := next(results, None)):  # the source's metadata is valid only after its first frame
        return
    fields = select_result_fields(job.outputs, first_result)
    arguments = job.outputs, transaction, source, fields, _describe_run(job, source)
    context = DriverSinkContext(*arguments, monitor=monitor) if monitor else SinkContext(*arguments)
    with open_sinks(context) as write_result:
        for result in itertools.chain([first_result], results):
            write_result(result)
            job_result.count_result(result)
            if on_result:
                on_result(source, result)
    job_result.event_counts.update(event.kind for event in (monitor.finish() if monitor else ()))

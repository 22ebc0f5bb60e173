"""Tracks one source into its outputs. `track`, `monitor`, batch workers and the GUI's export all use this."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import mvface
from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.omitted_faces import OmittedFaceCheck
from mvface.app.runtime.precompile import precompile_kernels
from mvface.app.runtime.sink_table import SINKS_WITH_METADATA_FILE
from mvface.app.runtime.sinks import open_sinks, select_result_fields
from mvface.driver.monitor import DriverOptions
from mvface.driver.result import DriverResult, apply_monitor
from mvface.driver.sinks import DriverSinkContext
from mvface.driver.state import EventType
from mvface.errors import DamagedSourceError, SourceError
from mvface.model_bundle import load_models
from mvface.outputs.completeness import Completeness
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
        tracking_s: Total time spent in the tracker.
        elapsed_s: Wall-clock time, excluding startup.
        has_image_files: Whether the source is several image files.
        written_paths: The targets that were committed.
        partial_paths: The files that kept their partial names, because the source was not tracked completely.
        omitted_paths: The targets for which this source has no result.
        notes: Clauses on how the source was interpreted, and on the files.
    """

    source_name: str
    completeness: Completeness = field(default_factory=Completeness)
    face_frame_count: int = 0
    tracking_s: float = 0.0
    elapsed_s: float = 0.0
    event_counts: Counter[EventType] = field(default_factory=Counter)
    has_image_files: bool = False
    was_pipe_closed: bool = False
    written_paths: list[Path] = field(default_factory=list)
    partial_paths: list[Path] = field(default_factory=list)
    omitted_paths: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def was_interrupted(self) -> bool:
        """Whether cancellation stopped a finite source, or a closed pipe stopped any source."""
        return self.was_pipe_closed or not self.completeness.has_ended

    def count_result(self, result: Result) -> None:
        """Add `result`, and the driver events that ended in it, to the totals."""
        self.tracking_s += result.tracking_s
        self.face_frame_count += bool(result.faces)
        if isinstance(result, DriverResult):
            self.event_counts.update(event.kind for event in result.driver.ended)

    def format_summary(self) -> str:
        """Return the statistics, the omissions and the notes as one line."""
        frame_count = self.completeness.frame_count
        statistics = (
            f"{self.source_name}: {format_count(frame_count, 'frame')} in {self.elapsed_s:.1f} s, "
            f"{self.face_frame_count} with a face, "
            f"tracking {1000 * self.tracking_s / max(frame_count, 1):.2f} ms per frame"
        )
        events = ", ".join(f"{self.event_counts[kind]} {kind}" for kind in EventType if self.event_counts[kind])
        return "; ".join(filter(None, [statistics, events, *self.completeness.describe_omissions(), *self.notes]))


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
    completeness = job_result.completeness
    precompile_kernels(job.tracker_config)
    with OutputTransaction(job.outputs.paths, job.outputs.overwrite) as transaction:
        with open_pipeline(source, job.tracker_config) as pipeline, cancellation.register_callback(pipeline.stop):
            start_s = time.perf_counter()
            metadata, end_s = _describe_job(job, source), job.source_config.time_range.end_s
            context = SinkContext(job.outputs, transaction, source, (), metadata, completeness, end_s)
            try:
                _write_results(job, context, _read_results(pipeline, cancellation, completeness), job_result, on_result)
            except ClosedPipeError:
                job_result.was_pipe_closed = True
        if not completeness.frame_count:
            transaction.discard()
        elif job.commits_interrupted or not job_result.was_interrupted:
            # An unreadable image costs only its own rows, whereas a corrupt video may be a bad copy of a good one.
            is_corrupt = completeness.decode_error and not (job.commits_corrupt or job_result.has_image_files)
            transaction.commit(is_complete=not (job_result.was_interrupted or is_corrupt))
    for name in SINKS_WITH_METADATA_FILE:
        if (path := job.outputs.targets.get(name)) in transaction.written_paths:
            write_metadata_file(path, context.describe_run())
    job_result.elapsed_s = time.perf_counter() - start_s
    job_result.written_paths, job_result.partial_paths = transaction.written_paths, transaction.partial_paths
    job_result.omitted_paths = list(transaction.omitted_targets)
    if job_result.has_image_files and not (source.is_independent or job.driver_options):
        job_result.notes.append("tracked the images as one clip; for every face of each photo, pass --independent")
    job_result.notes += transaction.describe_files()
    return job_result


def _describe_job(job: Job, source: Source) -> dict[str, Any]:
    return {
        "generator": GENERATOR,
        "version": mvface.__version__,
        "model_hash": load_models(job.tracker_config.models).model_hash,
        "source": source.name,  # unlike `job.source`, it has no credentials
        "settings": job.describe_settings() | {"independent": source.is_independent},
    }


def _read_results(pipeline: Pipeline, cancellation: CancellationToken, completeness: Completeness) -> Iterator[Result]:
    """Yield the results, and record in `completeness` why they ended."""
    try:
        yield from pipeline
    except DamagedSourceError:
        if not completeness.frame_count:
            raise
    if pipeline.source.is_endless and not completeness.frame_count:
        raise SourceError(f"cannot read {pipeline.source.name}: no frame was received")
    # A cancellation after this point, during finalization, omits no frame.
    completeness.record_end(pipeline.source, cancellation.is_canceled, pipeline.dropped_count)


def _write_results(
    job: Job, context: SinkContext, results: Iterator[Result], job_result: JobResult, on_result: ResultCallback | None
) -> None:
    if monitor := job.driver_options and job.driver_options.create_monitor():
        results = map(partial(apply_monitor, monitor), results)
        context = DriverSinkContext(**vars(context), monitor=monitor)
    if not (first := next(results, None)):  # the source's metadata is valid only after its first frame
        return
    job_result.has_image_files = first.file is not None and str(first.file) != context.source.name
    completeness, omitted_faces = context.completeness, OmittedFaceCheck()
    with open_sinks(replace(context, fields=select_result_fields(job.outputs, first))) as write_result:
        for result in itertools.chain([first], results):
            write_result(result)
            job_result.count_result(result)
            if not (monitor or completeness.has_omitted_faces):
                completeness.has_omitted_faces = omitted_faces.update(result, job.tracker_config)
            if on_result:
                on_result(context.source, result)
    job_result.event_counts.update(event.kind for event in (monitor.finish() if monitor else ()))

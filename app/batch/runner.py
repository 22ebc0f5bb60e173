"""Runs one job per clip, records the progress in the journal, and continues after failures."""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from mvface.app.batch.discovery import find_clips
from mvface.app.batch.executors import JobExecutor, JobFuture, open_executor
from mvface.app.batch.journal import BatchJournal, JournalEntry, open_journal
from mvface.app.batch.provenance import Provenance, compute_provenance, describe_mismatch, is_from_other_clip_version
from mvface.app.runtime import exit_status
from mvface.app.runtime.cancellation import CancellationToken, install_signal_handlers
from mvface.app.runtime.job import Job
from mvface.app.runtime.progress import create_progress, print_message
from mvface.errors import MvfaceError, OutputError
from mvface.model_bundle import load_models
from mvface.outputs.files.names import CROP_NAME_PATTERN
from mvface.outputs.files.validation import check_output_directory, check_outputs
from mvface.utils.formatting import format_count

_CANCELLATION_POLL_INTERVAL_S = 0.2


@dataclass(frozen=True)
class BatchConfig:
    """The settings of a batch.

    Attributes:
        output_directory: Receives the outputs and the journal.
        output_kinds: The names of the sinks to write for each clip.
        job_template: The job to run. Its source and targets are replaced for each clip.
        process_count: Number of clips to track in parallel.
        cluster_address: A Dask scheduler to run the jobs on, if any.
    """

    output_directory: Path
    output_kinds: Sequence[str]
    job_template: Job
    process_count: int
    cluster_address: str | None


class _ClipStatus(StrEnum):
    TRACKED = "tracked"
    SKIPPED = "skipped"
    CORRUPT = "corrupt"
    FAILED = "failed"
    UNFINISHED = "unfinished"


class _ClipReport(NamedTuple):
    status: _ClipStatus
    message: str


class _Reservation(NamedTuple):
    """The outputs of one clip that remain to be written, by kind."""

    clip: Path
    entry: JournalEntry
    targets: dict[str, Path]
    provenance: Provenance


def run_batch(source_names: list[str], config: BatchConfig) -> int:
    """Track every clip in `source_names`, print one line for each and a summary, and return the exit status.

    Raises:
        MvfaceError: The models, the output directory or the cluster cannot be used, or there is no clip.
    """
    model_hash = load_models(config.job_template.tracker_config.models).model_hash
    cancellation = CancellationToken()
    status_counts = Counter[_ClipStatus]()
    with open_journal(config.output_directory) as journal, create_progress() as progress:
        clips, skipped_paths = find_clips(source_names, config.output_directory, journal.list_written_paths())
        for line in _format_skipped_paths(skipped_paths):
            print_message(progress, line)
        if not clips:
            raise MvfaceError(f"no video or image sequence found in {' or '.join(source_names)}")
        clip_count_text = format_count(len(clips), "clip")
        task_id = progress.add_task(clip_count_text, total=len(clips))
        install_signal_handlers(cancellation)
        with open_executor(config.process_count, config.cluster_address, cancellation) as executor:
            for report in _BatchRunner(config, model_hash, journal, executor, cancellation).process_clips(clips):
                status_counts[report.status] += 1
                print_message(progress, report.message)
                progress.advance(task_id)
        index_path = _write_report_index(clips, journal, config) if "report" in config.output_kinds else None
    status_counts[_ClipStatus.UNFINISHED] += len(clips) - status_counts.total()  # waiting clips have no report
    totals = ", ".join(f"{count} {status}" for status, count in status_counts.items() if count)
    if skipped_paths:
        totals += f"; {format_count(len(skipped_paths), 'other file')} skipped"
    print_message(progress, f"{clip_count_text}: {totals}; results are in {index_path or config.output_directory}")
    if cancellation.signal_number:
        return exit_status.get_signal_status(cancellation.signal_number)
    if status_counts[_ClipStatus.FAILED] or status_counts[_ClipStatus.UNFINISHED]:
        return exit_status.FAILURE
    return exit_status.CORRUPT_SOURCE if status_counts[_ClipStatus.CORRUPT] else exit_status.SUCCESS


def _write_report_index(clips: list[Path], journal: BatchJournal, config: BatchConfig) -> Path:
    from mvface.driver.report_index import write_report_index  # deferred: only `monitor` needs Jinja

    report_paths = journal.list_output_paths("report")
    unreported = [clip.name for clip in clips if str(clip.resolve()) not in report_paths]
    return write_report_index(config.output_directory, list(report_paths.values()), unreported)


def _format_skipped_paths(paths: list[Path]) -> Iterator[str]:
    """Yield one line for each directory, with the names of its entries in `paths`."""
    names_by_directory = defaultdict[Path, list[str]](list)
    for path in paths:
        names_by_directory[path.parent].append(path.name)
    for directory, names in names_by_directory.items():
        yield f"{directory}: skipped {format_count(len(names), 'file')}, not part of a clip: {', '.join(names)}"


@dataclass(frozen=True)
class _BatchRunner:
    """Decides what each clip needs, submits its job, and records the result."""

    config: BatchConfig
    model_hash: str
    journal: BatchJournal
    executor: JobExecutor
    cancellation: CancellationToken

    def process_clips(self, clips: list[Path]) -> Iterator[_ClipReport]:
        """Yield the reports of the clips that need no job, and then those of the others in order of completion."""
        waiting = deque[_Reservation]()
        for clip in clips:
            try:
                reservation = self._reserve_outputs(clip)
            except MvfaceError as error:
                yield _ClipReport(_ClipStatus.FAILED, f"mvface: {error}")
                continue
            if reservation.targets:
                waiting.append(reservation)
            elif decode_error := reservation.entry.decode_error:
                yield _ClipReport(_ClipStatus.CORRUPT, f"{clip}: skipped, already finished; {decode_error}")
            else:
                yield _ClipReport(_ClipStatus.SKIPPED, f"{clip}: skipped, already finished")
        yield from self._run_jobs(waiting)

    def _reserve_outputs(self, clip: Path) -> _Reservation:
        """Select the outputs of `clip` that must be written. Only `overwrite` lets it select an existing file."""
        provenance = compute_provenance(clip, self.config.job_template, self.model_hash)
        entry = self.journal.reserve_entry(clip, provenance["clip"])
        overwrite = self.config.job_template.outputs.overwrite
        targets = {}
        for kind in self.config.output_kinds:
            path = self.journal.get_output_path(entry, kind)
            if entry.omitted_outputs.get(kind) == provenance:
                continue
            if kind not in entry.outputs or overwrite:
                if kind == "crops":
                    check_output_directory(path, CROP_NAME_PATTERN, [clip], overwrite)
                else:
                    check_outputs([path], clip, overwrite)
                targets[kind] = path
            elif entry.outputs[kind] != provenance:
                raise OutputError(f"{path} {describe_mismatch(entry.outputs[kind], provenance)}; pass --overwrite")
        return _Reservation(clip, entry, targets, provenance)

    def _run_jobs(self, waiting: deque[_Reservation]) -> Iterator[_ClipReport]:
        running: dict[JobFuture, _Reservation] = {}
        while True:
            while waiting and len(running) < self.executor.capacity and not self.cancellation.is_canceled:
                reservation = waiting.popleft()
                running[self._start_job(reservation)] = reservation
            if self.cancellation.is_canceled:
                running = {future: reservation for future, reservation in running.items() if not future.cancel()}
            if not running:
                return
            for future in wait(running, _CANCELLATION_POLL_INTERVAL_S, FIRST_COMPLETED).done:
                yield self._record_result(future, running.pop(future))

    def _start_job(self, reservation: _Reservation) -> JobFuture:
        clip, entry, targets, provenance = reservation
        self.journal.record_started(entry, list(targets))
        # The batch's earlier outputs for the same corrupt clip are no more complete, and would stay stale forever.
        commits_corrupt = all(
            kind in entry.outputs and not is_from_other_clip_version(entry.outputs[kind], provenance)
            for kind, path in targets.items()
            if path.exists()
        )
        template = self.config.job_template
        outputs = replace(template.outputs, targets=targets, omits_inapplicable=True)
        job = replace(
            template,
            source=clip.absolute(),
            outputs=outputs,
            commits_interrupted=False,
            commits_corrupt=commits_corrupt,
        )
        return self.executor.submit_job(job)

    def _record_result(self, future: JobFuture, reservation: _Reservation) -> _ClipReport:
        """Record the outputs that the job of a completed `future` committed, and classify the job."""
        clip, entry, targets, provenance = reservation
        try:
            job_result = future.result()
        except Exception as error:  # a crash in one clip must not abort the others
            self.journal.record_ended(entry)
            return self._report_error(clip, error)
        if job_result is None:
            self.journal.record_ended(entry)
            return _ClipReport(_ClipStatus.UNFINISHED, f"{clip}: not started")
        decode_error = job_result.completeness.decode_error
        entry.omitted_outputs |= {kind: provenance for kind in targets if targets[kind] in job_result.omitted_paths}
        written_kinds = [kind for kind, path in targets.items() if path in job_result.written_paths]
        summary = job_result.format_summary().replace(f"{self.config.output_directory.absolute()}{os.sep}", "")
        if written_kinds:
            entry.decode_error = decode_error
        self.journal.record_ended(entry, dict.fromkeys(written_kinds, provenance))
        if job_result.was_interrupted:
            return _ClipReport(_ClipStatus.UNFINISHED, summary)
        if not (written_kinds or job_result.partial_paths or job_result.omitted_paths):
            return _ClipReport(_ClipStatus.FAILED, summary)
        return _ClipReport(_ClipStatus.CORRUPT if decode_error else _ClipStatus.TRACKED, summary)

    def _report_error(self, clip: Path, error: Exception) -> _ClipReport:
        if isinstance(error, MvfaceError):
            return _ClipReport(_ClipStatus.FAILED, f"mvface: {error}")
        cause = "its worker process crashed or was killed" if isinstance(error, BrokenExecutor) else repr(error)
        status = _ClipStatus.UNFINISHED if self.cancellation.is_canceled else _ClipStatus.FAILED
        return _ClipReport(status, f"mvface: tracking {clip} failed: {cause}")

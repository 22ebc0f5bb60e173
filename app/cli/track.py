"""Runs `mvface track` or `mvface monitor` on a single source."""

import logging
from os import PathLike
from pathlib import Path

import click

from mvface.app.runtime import exit_status
from mvface.app.runtime.cancellation import CancellationToken, install_signal_handlers
from mvface.app.runtime.job import Job, run_job
from mvface.app.runtime.progress import create_progress, print_message
from mvface.driver.result import DriverResult
from mvface.errors import MvfaceError, OutputError, SourceError
from mvface.outputs.files.names import CROP_NAME_PATTERN, IMAGE_FORMAT_BY_SUFFIX
from mvface.outputs.files.validation import check_output_directory, check_outputs
from mvface.outputs.video.video_writer import get_container_format
from mvface.result import Result
from mvface.sources.base import Source
from mvface.sources.factory import list_photos, resolve_source
from mvface.sources.paths import is_image_file, is_video_file, list_directory
from mvface.utils.formatting import format_timestamp


def run_track(job: Job) -> int:
    """Run `job` with a progress bar, print its summary, and return the exit status. A signal stops it cleanly."""
    _validate_job(job)
    cancellation = CancellationToken()
    install_signal_handlers(cancellation)
    with create_progress() as progress:
        logging.getLogger("mvface").setLevel(logging.INFO)
        task_id = progress.add_task("Starting", total=None)

        def show_progress(source: Source, result: Result) -> None:
            if isinstance(result, DriverResult):
                for alert in result.driver.begun:
                    print_message(progress, f"{format_timestamp(result.time_s, 1)} {alert}")
            if not progress.disable:
                description = f"Frame {result.index + 1}, {len(result.faces)} tracked"
                elapsed_s = result.time_s - source.start_s
                progress.update(task_id, total=source.duration_s, completed=elapsed_s, description=description)

        job_result = run_job(job, show_progress, cancellation)
    if not job_result.was_pipe_closed or job_result.partial_paths:  # by convention, a closed pipe is silent
        print_message(progress, job_result.format_summary())
    if job_result.was_pipe_closed:
        return exit_status.BROKEN_PIPE
    if job_result.was_interrupted and cancellation.signal_number:
        return exit_status.get_signal_status(cancellation.signal_number)
    return exit_status.CORRUPT_SOURCE if job_result.completeness.decode_error else exit_status.SUCCESS


def _validate_job(job: Job) -> None:
    targets, overwrite = job.outputs.targets, job.outputs.overwrite
    try:
        photo_paths = list_photos(job.source)
    except SourceError as error:
        raise click.UsageError(f"{error}; to track several videos, pass --out-dir") from error
    location = resolve_source(job.source) if isinstance(job.source, int | str | PathLike) and not photo_paths else None
    path = location if isinstance(location, Path) else None
    if path and path.is_dir() and any(is_video_file(entry) or entry.is_dir() for entry in list_directory(path)):
        raise MvfaceError(
            f"SOURCE '{path}' contains videos or subdirectories, so it is not an image sequence; "
            f"pass --out-dir for batch processing, or '{path / '**' / '*.jpg'}' for one table of photos"
        )
    if "pts" in targets and not (path and is_image_file(path)):
        raise MvfaceError("--pts requires an image as SOURCE; for a video, use --csv or --jsonl")
    if job.outputs.records_microphone and "video" not in targets:
        raise MvfaceError("--microphone requires --video")
    if job.source_config.camera_mode and not isinstance(location, int):
        raise MvfaceError("--camera-mode requires a camera index as SOURCE")
    crops = targets.get("crops")
    file_paths = [target for target in job.outputs.paths if target is not crops]
    check_outputs(file_paths, photo_paths or path, overwrite)
    if crops:
        if any(crops.resolve() == output.resolve() for output in file_paths):
            raise OutputError(f"cannot write two outputs to {crops}")
        source_directories = {photo.parent for photo in photo_paths}
        if path and (path.is_dir() or CROP_NAME_PATTERN.fullmatch(path.name)):
            source_directories.add(path if path.is_dir() else path.parent)
        check_output_directory(crops, CROP_NAME_PATTERN, source_directories, overwrite)
    if (video := targets.get("video")) and video.suffix.lower() not in IMAGE_FORMAT_BY_SUFFIX:
        get_container_format(video)  # rejects an unsupported suffix
    elif video and not (path and is_image_file(path)):
        raise MvfaceError(
            f"cannot write {video}: an image requires one image as SOURCE; write a video, such as an .mp4"
        )

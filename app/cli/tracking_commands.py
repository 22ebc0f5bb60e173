"""The arguments of `mvface track` and `mvface monitor`."""

from pathlib import Path

import click

from mvface.app.cli import options, recording_options
from mvface.app.cli.options import PATH, FiniteFloatRange, NameList
from mvface.app.runtime.environment import configure_runtime
from mvface.driver.state import DriverChoice
from mvface.outputs.tables.field_groups import FIELD_GROUP_SET, FieldGroup
from mvface.sources.devices.camera_mode import CameraMode
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig

_DEFAULT_OUTPUT_KINDS = ("csv", "video")
_MULTIPLE_SOURCES_HELP = (
    "Several images, or a pattern such as 'photos/**/*.jpg', give one table. Several videos require --out-dir."
)

_video_option = click.option("--video", type=PATH, metavar="OUT.mp4", help="Write the video with the overlay.")
_csv_option = click.option("--csv", type=PATH, metavar="OUT.csv", help="Write one row per face and frame.")
_fields_option = click.option(
    "--fields",
    "field_groups",
    type=NameList(FIELD_GROUP_SET),
    default="default",
    show_default=f"all but {FieldGroup.LANDMARKS_3D}",
    metavar="GROUP,...",
    help=f"Groups of CSV columns and JSON keys to write: {FIELD_GROUP_SET.format_names()}.",
)
_realtime_option = click.option("--realtime", is_flag=True, help="Play a file in real time, like a camera.")
_fps_option = click.option(
    "--fps",
    type=FiniteFloatRange(0.01, 1000),
    show_default="30 for images, 25 for a raw stream",
    help="Frame rate of a source that states none.",
)
_rotate_option = click.option(
    "--rotate",
    "rotation_deg",
    type=click.Choice([0, 90, 180, 270, -90]),
    default=0,
    help="Rotate every frame clockwise, for a camera that is mounted sideways.",
)
_focal_px_option = click.option(
    "--focal-px",
    type=FiniteFloatRange(0, min_open=True),
    default=DEFAULT_CONFIG.focal_px,
    show_default="0.8 of the longer side",
    help="Focal length of the camera, in pixels.",
)


@click.command("track", epilog=f"{options.SOURCE_HELP} {_MULTIPLE_SOURCES_HELP}")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, callback=options.expand_sources)
@_video_option
@recording_options.add_recording_options
@_csv_option
@click.option("--jsonl", type=PATH, metavar="OUT|-", help="Write one JSON line per frame.")
@click.option("--parquet", type=PATH, metavar="OUT.parquet", help="Write the CSV's rows as a typed table.")
@click.option("--summary", type=PATH, metavar="OUT.csv|-", help="Write one row per person: time in view, blinks, etc.")
@click.option("--crops", type=PATH, metavar="DIR", help="Write an upright 224x224 JPEG of every face into DIR.")
@_fields_option
@click.option("--pts", type=PATH, metavar="OUT.pts", help="Write the landmarks of an image's largest face.")
@click.option(
    "--opentrack",
    type=options.parse_address,
    metavar="[HOST:PORT]",
    help=f"Send the head pose over UDP. The default address is {options.DEFAULT_OPENTRACK_ADDRESS}.",
)
@click.option(
    "--max-faces",
    type=click.IntRange(1),
    default=DEFAULT_CONFIG.max_faces,
    metavar="N",
    help="Maximum number of faces to track at once.",
)
@options.method_option
@click.option(
    "--smoothing",
    type=FiniteFloatRange(0, 10),
    default=DEFAULT_CONFIG.smoothing,
    help="Strength of the temporal filter; 0 disables it.",
)
@click.option("--independent", is_flag=True, help="Fit each frame separately, as for unrelated photos.")
@_rotate_option
@_focal_px_option
@_realtime_option
@_fps_option
@options.models_option
@options.overwrite_option
@click.option(
    "--out-dir",
    "output_directory",
    type=PATH,
    metavar="DIR",
    help="Process files and directories as a batch, into DIR.",
)
@click.option(
    "--write",
    "output_kinds",
    type=click.Choice(["csv", "video", "jsonl", "parquet", "summary"]),
    multiple=True,
    show_default=" and ".join(_DEFAULT_OUTPUT_KINDS),
    help="With --out-dir: an output to write for each clip. Repeatable.",
)
@click.option(
    "--jobs",
    "process_count",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="With --out-dir: number of clips to track in parallel.",
)
@click.option("--cluster", "cluster_address", metavar="ADDRESS", help="With --out-dir: use this Dask scheduler.")
def track_command(
    sources: tuple[str, ...],
    video: Path | None,
    layers: frozenset[str] | None,
    microphone: bool,
    start_s: float | None,
    end_s: float | None,
    camera_mode: CameraMode | None,
    csv: Path | None,
    jsonl: Path | None,
    parquet: Path | None,
    summary: Path | None,
    crops: Path | None,
    field_groups: frozenset[FieldGroup],
    pts: Path | None,
    opentrack: tuple[str, int] | None,
    max_faces: int,
    method: str,
    smoothing: float,
    independent: bool,
    rotation_deg: int,
    focal_px: float | None,
    realtime: bool,
    fps: float | None,
    models: Path | None,
    overwrite: bool,
    output_directory: Path | None,
    output_kinds: tuple[str, ...],
    process_count: int,
    cluster_address: str | None,
) -> int:
    """Track faces, and write video, CSV, Parquet or JSON Lines.

    Ctrl-C stops tracking and finalizes the files. A second Ctrl-C exits at once.
    """
    if output_directory is None and (output_kinds or cluster_address or process_count > 1):
        raise click.UsageError("--write, --jobs and --cluster require --out-dir")
    if output_directory is not None and (
        video or csv or jsonl or parquet or summary or crops or pts or opentrack or realtime
    ):
        raise click.UsageError(
            "--out-dir cannot be combined with --video, --csv, --jsonl, --parquet, --summary, --crops, --pts, "
            "--opentrack or --realtime; select its outputs with --write"
        )
    if output_directory is not None and (microphone or camera_mode):
        raise click.UsageError("--out-dir cannot be combined with --microphone or --camera-mode")
    configure_runtime()

    from mvface.app.cli.track import run_track
    from mvface.app.runtime.job import Job
    from mvface.outputs.result_writer import OutputTargets

    tracker_config = TrackerConfig(
        max_faces=max_faces,
        method=method,
        smoothing=smoothing,
        focal_px=focal_px,
        models=models and models.absolute(),  # a cluster worker has a different working directory
    )
    outputs = OutputTargets(
        video,
        csv,
        jsonl,
        pts,
        opentrack=opentrack,
        parquet=parquet,
        summary=summary,
        crops=crops,
        records_microphone=microphone,
    )
    job = Job(
        sources if len(sources) > 1 else sources[0],
        outputs,
        tracker_config,
        realtime,
        fps,
        field_groups=field_groups,
        independent=independent,
        rotation_deg=rotation_deg,
        layers=layers,
        time_range=recording_options.build_time_range(start_s, end_s),
        camera_mode=camera_mode,
        overwrite=overwrite,
    )
    if output_directory is None:
        return run_track(job)

    from mvface.app.batch.runner import BatchConfig, run_batch

    unique_kinds = list(dict.fromkeys(output_kinds or _DEFAULT_OUTPUT_KINDS))
    batch_config = BatchConfig(output_directory, unique_kinds, job, process_count, cluster_address)
    return run_batch(list(sources), batch_config)


@click.command("monitor", epilog=options.SOURCE_HELP)
@click.argument("source", callback=options.expand_single_source)
@_video_option
@recording_options.add_recording_options
@_csv_option
@_fields_option
@click.option("--events", type=PATH, metavar="OUT.jsonl|-", help="Write one JSON line per event.")
@click.option("--report", type=PATH, metavar="OUT.html", help="Write an HTML report of the drive.")
@options.settings_option
@click.option(
    "--forward",
    type=(float, float),
    metavar="YAW PITCH",
    show_default="calibrated automatically",
    help="Head pose, in degrees, of a driver who is facing the road.",
)
@click.option(
    "--driver",
    type=click.Choice(["auto", "left", "right"]),
    default="auto",
    help="The side of the image on which the driver sits; auto selects the largest face.",
)
@options.method_option
@_rotate_option
@_focal_px_option
@_realtime_option
@_fps_option
@options.models_option
@options.overwrite_option
def monitor_command(
    source: str,
    video: Path | None,
    layers: frozenset[str] | None,
    microphone: bool,
    start_s: float | None,
    end_s: float | None,
    camera_mode: CameraMode | None,
    csv: Path | None,
    field_groups: frozenset[FieldGroup],
    events: Path | None,
    report: Path | None,
    settings_path: Path | None,
    forward: tuple[float, float] | None,
    driver: DriverChoice,
    method: str,
    rotation_deg: int,
    focal_px: float | None,
    realtime: bool,
    fps: float | None,
    models: Path | None,
    overwrite: bool,
) -> int:
    """Monitor a driver for distraction and drowsiness.

    This is a demonstration, not a safety device.
    """
    configure_runtime()

    from mvface.app.cli.track import run_track
    from mvface.app.runtime.job import Job
    from mvface.driver.monitor import DriverMonitor
    from mvface.driver.settings import DriverSettings
    from mvface.outputs.files.writing import check_outputs
    from mvface.outputs.result_writer import OutputTargets

    try:
        settings = DriverSettings.from_toml(settings_path) if settings_path else None
        monitor = DriverMonitor(settings, forward=forward, driver=driver)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    outputs = OutputTargets(video, csv, events=events, report=report, records_microphone=microphone)
    check_outputs(outputs.paths, settings_path, overwrite=True)  # no output may replace the settings file
    tracker_config = TrackerConfig(method=method, focal_px=focal_px, models=models).for_driver_monitoring()
    job = Job(
        source,
        outputs,
        tracker_config,
        realtime,
        fps,
        monitor,
        field_groups=field_groups,
        rotation_deg=rotation_deg,
        layers=layers,
        time_range=recording_options.build_time_range(start_s, end_s),
        camera_mode=camera_mode,
        overwrite=overwrite,
    )
    return run_track(job)

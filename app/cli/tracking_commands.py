"""The arguments of `mvface track` and `mvface monitor`."""

import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from mvface.app.cli import options
from mvface.app.cli.options import PATH, FiniteFloatRange, NameList
from mvface.app.runtime.environment import configure_runtime
from mvface.app.runtime.sink_table import BATCH_SUFFIXES, SINKS
from mvface.outputs.config import OutputConfig
from mvface.outputs.field_groups import FIELD_GROUP_SET, FieldGroup
from mvface.rendering.layers import DEFAULT_LAYERS, LAYER_KEYS, LAYER_SET
from mvface.sources.config import SourceConfig
from mvface.sources.time_range import TimeRange, parse_time_s
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig

_NO_OVERLAY = "none"
_DEFAULT_BATCH_SINKS = {"track": ("csv", "video"), "monitor": ("events", "report")}
_MULTIPLE_SOURCES_HELP = (
    "Several images, or a pattern such as 'photos/**/*.jpg', give one table. Several videos require --out-dir."
)


def _parse_layers(text: str) -> frozenset[str] | None:
    return None if text.strip().lower() == _NO_OVERLAY else NameList(LAYER_SET).convert(text, None, None)


# An option that sets a field of `OutputConfig`, `SourceConfig` or `TrackerConfig` passes it under that field's name.
_COMMON_OPTIONS = (
    click.option(
        "--overlay",
        "layers",
        type=_parse_layers,
        default="default",
        show_default=f"all but {', '.join(key for key in LAYER_KEYS if key not in DEFAULT_LAYERS)}",
        metavar="LAYER,...",
        help=f"Layers to draw on the video: {LAYER_SET.format_names()}; or {_NO_OVERLAY}.",
    ),
    click.option(
        "--fields",
        "field_groups",
        type=NameList(FIELD_GROUP_SET),
        default="default",
        show_default=f"all but {FieldGroup.LANDMARKS_3D}",
        metavar="GROUP,...",
        help=f"Groups of CSV columns and JSON keys to write: {FIELD_GROUP_SET.format_names()}.",
    ),
    click.option("--microphone", "records_microphone", is_flag=True, help="Record the microphone into a live video."),
    options.overwrite_option,
    click.option("--start", "start_s", type=parse_time_s, metavar="T", help="Seek to T: seconds, M:SS or H:MM:SS."),
    click.option("--end", "end_s", type=parse_time_s, metavar="T", help="Stop before T, counted from the first frame."),
    options.camera_mode_option,
    click.option("--realtime", is_flag=True, help="Play a file in real time, like a camera."),
    click.option(
        "--fps",
        "folder_rate_hz",
        type=FiniteFloatRange(0.01, 1000),
        show_default="30 for images, 25 for a raw stream",
        help="Frame rate of a source that states none.",
    ),
    click.option(
        "--rotate",
        "rotation_deg",
        type=click.Choice([0, 90, 180, 270, -90]),
        default=0,
        help="Rotate every frame clockwise, for a camera that is mounted sideways.",
    ),
    click.option(
        "--focal-px",
        type=FiniteFloatRange(0, min_open=True),
        default=DEFAULT_CONFIG.focal_px,
        show_default="0.8 of the longer side",
        help="Focal length of the camera, in pixels.",
    ),
    options.method_option,
    options.models_option,
)


def _add_job_options[Command: Callable[..., Any]](command_name: str) -> Callable[[Command], Command]:
    """Return a decorator that adds the sources, the sinks of `command_name`, the common options and the batch's."""
    sinks = {name: spec for name, spec in SINKS.items() if command_name in spec.commands}
    decorators = [
        click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, callback=options.expand_sources),
        *(
            click.option(
                f"--{name}",
                type=options.parse_address if spec.default_port else PATH,
                metavar=spec.metavar,
                help=spec.help,
            )
            for name, spec in sinks.items()
        ),
        *_COMMON_OPTIONS,
        click.option("--out-dir", type=PATH, metavar="DIR", help="Process files and directories as a batch, into DIR."),
        click.option(
            "--write",
            type=click.Choice([name for name in sinks if name in BATCH_SUFFIXES]),
            multiple=True,
            show_default=" and ".join(_DEFAULT_BATCH_SINKS[command_name]),
            help="With --out-dir: an output to write for each clip. Repeatable.",
        ),
        click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="With --out-dir: parallel clips."),
        click.option("--cluster", metavar="ADDRESS", help="With --out-dir: use this Dask scheduler."),
    ]

    def add_options(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add_options


def _build_configs(arguments: dict[str, Any]) -> tuple[OutputConfig, TrackerConfig, SourceConfig]:
    """Distribute the values of the options to the fields of the same names."""
    start_s, end_s, models = arguments["start_s"], arguments["end_s"], arguments["models"]
    try:
        arguments["time_range"] = TimeRange(start_s or 0.0, math.inf if end_s is None else end_s)
    except ValueError as error:
        raise click.UsageError(f"invalid --start or --end: {error}") from error
    arguments["targets"] = {name: arguments[name] for name in SINKS if arguments.get(name)}
    arguments["models"] = models and models.absolute()  # a cluster worker has a different working directory

    def build_config(config_type: Any) -> Any:
        return config_type(
            **{field.name: arguments[field.name] for field in fields(config_type) if field.name in arguments}
        )

    return build_config(OutputConfig), build_config(TrackerConfig), build_config(SourceConfig)


@click.command("track", epilog=f"{options.SOURCE_HELP} {_MULTIPLE_SOURCES_HELP}")
@_add_job_options("track")
@click.option(
    "--max-faces", type=click.IntRange(1), default=DEFAULT_CONFIG.max_faces, metavar="N", help="Faces to track at once."
)
@click.option(
    "--smoothing",
    type=FiniteFloatRange(0, 10),
    default=DEFAULT_CONFIG.smoothing,
    help="Strength of the temporal filter; 0 disables it.",
)
@click.option("--independent", is_flag=True, help="Fit each frame separately, as for unrelated photos.")
def track_command(**arguments: Any) -> int:
    """Track faces, and write video, CSV, Parquet or JSON Lines.

    Ctrl-C stops tracking and finalizes the files. A second Ctrl-C exits at once.
    """
    return _run_command("track", arguments)


@click.command("monitor", epilog=options.SOURCE_HELP)
@_add_job_options("monitor")
@options.settings_option
@click.option(
    "--forward",
    type=(FiniteFloatRange(-90, 90),) * 2,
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
def monitor_command(**arguments: Any) -> int:
    """Monitor a driver for distraction and drowsiness.

    This is a demonstration, not a safety device.
    """
    return _run_command("monitor", arguments)


def _run_command(command_name: str, arguments: dict[str, Any]) -> int:
    sources, output_directory, output_kinds = arguments["sources"], arguments["out_dir"], arguments["write"]
    outputs, tracker_config, source_config = _build_configs(arguments)
    if output_directory is None:
        if output_kinds or arguments["cluster"] or arguments["jobs"] > 1:
            raise click.UsageError("--write, --jobs and --cluster require --out-dir")
        if command_name == "monitor" and len(sources) > 1:
            raise click.UsageError("to monitor several clips, pass --out-dir")
    elif name := min(outputs.targets, default=None):
        hint = f"; use --write {name}" if name in BATCH_SUFFIXES else ""
        raise click.UsageError(f"--out-dir cannot be combined with --{name}{hint}")
    elif source_config.realtime or source_config.camera_mode or outputs.records_microphone:
        raise click.UsageError("--out-dir cannot be combined with --realtime, --camera-mode or --microphone")
    configure_runtime()

    from mvface.app.cli.track import run_track
    from mvface.app.runtime.job import Job
    from mvface.driver.monitor import DriverOptions
    from mvface.driver.settings import DriverSettings
    from mvface.outputs.files.validation import check_outputs

    driver_options = None
    if command_name == "monitor":
        settings_path = arguments["settings_path"]
        settings = DriverSettings.from_toml(settings_path) if settings_path else DriverSettings()
        check_outputs(outputs.paths, settings_path, overwrite=True)  # no output may replace the settings file
        driver_options = DriverOptions(settings, arguments["forward"], arguments["driver"])
        tracker_config = tracker_config.for_driver_monitoring()
    job = Job(sources if len(sources) > 1 else sources[0], outputs, tracker_config, source_config, driver_options)
    if output_directory is None:
        return run_track(job)

    from mvface.app.batch.runner import BatchConfig, run_batch

    output_kinds = output_kinds or _DEFAULT_BATCH_SINKS[command_name]
    config = BatchConfig(output_directory, output_kinds, job, arguments["jobs"], arguments["cluster"])
    return run_batch(list(sources), config)

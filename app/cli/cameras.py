"""The `mvface cameras` command."""

import sys

import click

from mvface.app.cli.options import camera_mode_option
from mvface.errors import SourceError
from mvface.sources.devices.camera_mode import CameraMode
from mvface.utils.formatting import escape_control_characters


@click.command("cameras")
@click.option(
    "--measure/--no-measure",
    "should_measure",
    default=None,
    show_default="in a terminal, or with --camera-mode",
    help="Open each camera, and add the resolution and frame rate that it delivers.",
)
@camera_mode_option
def cameras_command(should_measure: bool | None, camera_mode: CameraMode | None) -> None:
    """List the cameras by index and name, with their measured frame rates."""
    from mvface.sources.devices.camera import list_cameras

    if should_measure is None:  # a program that reads the list expects two columns, and no camera to switch on
        should_measure = camera_mode is not None or bool(sys.stdout and sys.stdout.isatty())
    cameras = list_cameras()
    for index, name in cameras:
        columns = [str(index), name, *([_describe_delivered_mode(index, camera_mode)] if should_measure else [])]
        print("\t".join(map(escape_control_characters, columns)), flush=True)
    if not cameras:
        print("No camera was found.", file=sys.stderr)


def _describe_delivered_mode(index: int, requested_mode: CameraMode | None) -> str:
    from mvface.sources.devices.camera import measure_camera_mode

    try:
        mode = measure_camera_mode(index, requested_mode)
    except SourceError as error:
        return str(error)
    return f"{mode.width_px}x{mode.height_px} at {mode.rate_hz:.1f} fps"

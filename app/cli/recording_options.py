"""The options that choose what `mvface track` and `mvface monitor` capture and draw."""

import math
from collections.abc import Callable
from typing import Any

import click

from mvface.app.cli.options import NameList
from mvface.rendering.layers import DEFAULT_LAYERS, LAYER_KEYS, LAYER_SET
from mvface.sources.devices.camera_mode import parse_camera_mode
from mvface.sources.time_range import TimeRange, parse_time_s

_NO_OVERLAY = "none"


def _parse_layers(text: str) -> frozenset[str] | None:
    return None if text.strip().lower() == _NO_OVERLAY else NameList(LAYER_SET).convert(text, None, None)


camera_mode_option = click.option(
    "--camera-mode",
    type=parse_camera_mode,
    metavar="WxH@FPS",
    show_default="1280x720@30",
    help="Resolution and frame rate to request from a camera. Either part may be omitted.",
)
_RECORDING_OPTIONS = (
    click.option(
        "--overlay",
        "layers",
        type=_parse_layers,
        default="default",
        show_default=f"all but {', '.join(key for key in LAYER_KEYS if key not in DEFAULT_LAYERS)}",
        metavar="LAYER,...",
        help=f"Layers to draw on the video: {LAYER_SET.format_names()}; or {_NO_OVERLAY}.",
    ),
    click.option("--microphone", is_flag=True, help="Record the default microphone into the video of a live source."),
    click.option("--start", "start_s", type=parse_time_s, metavar="T", help="Seek to T: seconds, M:SS or H:MM:SS."),
    click.option("--end", "end_s", type=parse_time_s, metavar="T", help="Stop before T, counted from the first frame."),
    camera_mode_option,
)


def add_recording_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the parameters `layers`, `microphone`, `start_s`, `end_s` and `camera_mode` to `command`."""
    for option in reversed(_RECORDING_OPTIONS):
        command = option(command)
    return command


def build_time_range(start_s: float | None, end_s: float | None) -> TimeRange:
    """Return the range that `--start` and `--end` give, or raise `click.UsageError`."""
    try:
        return TimeRange(start_s or 0.0, math.inf if end_s is None else end_s)
    except ValueError as error:
        raise click.UsageError(f"invalid --start or --end: {error}") from error

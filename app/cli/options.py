"""Parameter types, and the options that several commands share."""

import glob
import itertools
import math
import re
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any

import click

from mvface.alignment.method import Method
from mvface.app.runtime.sink_table import SINKS
from mvface.sources.devices.camera_mode import parse_camera_mode
from mvface.tracking.config import DEFAULT_CONFIG
from mvface.utils.name_set import NameSet

_LOOPBACK_HOST = "127.0.0.1"
_ADDRESS_PATTERN = re.compile(r"\[?(?P<host>[\w.:-]*?)\]?:(?P<port>\d+)")
_SHELL_EXPANDS_WILDCARDS = sys.platform != "win32"

SOURCE_HELP = (
    "SOURCE is a camera index, a video, an image, a directory of images, a stream URL, 'demo' or 'demo-driver'."
)

# No readability check: the code that opens the path gives a more specific error.
PATH = click.Path(readable=False, path_type=Path)
DIRECTORY = click.Path(file_okay=False, readable=False, path_type=Path)


class FiniteFloatRange(click.FloatRange):
    """A `click.FloatRange` that also rejects NaN and infinity."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class EnumChoice(click.Choice[StrEnum]):
    """A `click.Choice` that matches enum members by value instead of by name."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice)


class NameList(click.ParamType[frozenset[str]]):
    """A comma-separated selection from `name_set`."""

    name = "list"

    def __init__(self, name_set: NameSet[Any]) -> None:
        self._name_set = name_set

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> frozenset[str]:
        try:
            return self._name_set.parse_selection(value, "names")
        except ValueError as error:
            self.fail(str(error), param, ctx)


def parse_address(address: str) -> tuple[str, int]:
    """Return the host and port of `address`, or raise `ValueError`. An empty host means loopback."""
    match = _ADDRESS_PATTERN.fullmatch(address)
    if not match or not 0 < int(match["port"]) < 2**16:
        raise ValueError(f"expected HOST:PORT, such as {_LOOPBACK_HOST}:4242, got {address}")
    return match["host"] or _LOOPBACK_HOST, int(match["port"])


def insert_default_addresses(arguments: list[str]) -> list[str]:
    """Return `arguments` with the default address added to each option of a network sink that has none.

    click supports optional values, but would consume a SOURCE that follows the option.
    """
    ports = {f"--{name}": spec.default_port for name, spec in SINKS.items() if spec.default_port}
    return [
        f"{argument}={_LOOPBACK_HOST}:{ports[argument]}"
        if argument in ports and not _ADDRESS_PATTERN.fullmatch(following)
        else argument
        for argument, following in itertools.pairwise([*arguments, ""])
    ]


def expand_sources(_context: click.Context, _parameter: click.Parameter, sources: Iterable[str]) -> tuple[str, ...]:
    """A click callback that expands `*` and `?` in `sources` on Windows, where the shell does not.

    click's own expansion would also rewrite output paths, `%` in URLs, and names such as `clip[1].mp4`.
    """
    expanded: list[str] = []
    for source in sources:
        is_pattern = not _SHELL_EXPANDS_WILDCARDS and "://" not in source and ("*" in source or "?" in source)
        expanded += (_list_matches(source) if is_pattern else []) or [source]
    return tuple(expanded)


def _list_matches(pattern: str) -> list[str]:
    from mvface.sources.paths import sort_naturally  # deferred: --help does not need NumPy

    return sort_naturally(glob.glob(pattern.replace("[", "[[]"), recursive=True))  # noqa: PTH207


def expand_single_source(context: click.Context, parameter: click.Parameter, source: str | None) -> str | None:
    """Like `expand_sources`, for a command that takes one source."""
    if source is None:
        return None
    matches = expand_sources(context, parameter, [source])
    if len(matches) > 1:
        raise click.BadParameter(f"{source} matches {len(matches)} files, expected 1")
    return matches[0]


camera_mode_option = click.option(
    "--camera-mode",
    type=parse_camera_mode,
    metavar="WxH@FPS",
    show_default="1280x720@30",
    help="Resolution and frame rate to request from a camera. Either part may be omitted.",
)
data_argument = click.argument("data_path", metavar="DATA", type=click.Path(exists=True, path_type=Path))
method_option = click.option(
    "--method", type=EnumChoice(Method), default=DEFAULT_CONFIG.method, help="Frame-to-frame tracking method."
)
models_option = click.option("--models", type=PATH, metavar="DIR", help="Use a model directory from 'mvface train'.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing output files.")
settings_option = click.option(
    "--settings", "settings_path", type=PATH, metavar="FILE.toml", help="Override the driver monitor's thresholds."
)

"""Progress bars and status messages on standard error."""

import os
import sys
from typing import Any, TextIO, cast

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from mvface.utils.formatting import escape_control_characters


class _BestEffortStream:
    """Discards the text for `stream` after its terminal or pipe closes, so that a message cannot abort a job."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            with open(os.devnull, "wb") as null_device:  # noqa: PTH123 - a failed flush at exit would set status 120
                os.dup2(null_device.fileno(), self._stream.fileno())


def create_progress() -> Progress:
    """Return a transient progress display, which is disabled unless standard error is a terminal."""
    console = Console(file=cast(TextIO, _BestEffortStream(sys.stderr)) if sys.stderr else None, stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )


def print_message(progress: Progress, line: str) -> None:
    """Print `line` above the bars of `progress`, without markup or wrapping, and with control characters escaped."""
    progress.console.print(escape_control_characters(line), markup=False, highlight=False, emoji=False, soft_wrap=True)


def restore_cursor() -> None:
    """Show the terminal's cursor, which a progress display hides, before the process exits without cleanup."""
    if os.isatty(2):
        Console(file=sys.__stderr__).show_cursor()

"""The entry point of the `mvface` command.

Every command imports its implementation when it runs, so that `--help` loads no heavy dependency.
"""

import signal
import sys
from pathlib import Path

import click

from mvface.app.cli import options
from mvface.app.cli.cameras import cameras_command
from mvface.app.cli.tracking_commands import monitor_command, track_command
from mvface.app.cli.training_commands import evaluate_command, label_command, train_command
from mvface.app.runtime.exit_status import get_signal_status
from mvface.errors import MvfaceError
from mvface.utils.formatting import escape_control_characters
from mvface.utils.memory import is_memory_low
from mvface.utils.urls import redact_url

_CONTINUATION = "\n  "  # starts an indented line of an error message, such as a command to run


@click.command("gui", epilog=options.SOURCE_HELP)
@click.argument("source", required=False, callback=options.expand_single_source)
@options.models_option
@options.settings_option
def gui_command(source: str | None, models: Path | None, settings_path: Path | None) -> int:
    """Open the GUI on SOURCE, or on the last used camera."""
    from mvface.app.gui.application import run_gui
    from mvface.driver.settings import DriverSettings

    return run_gui(source, models, DriverSettings.from_toml(settings_path) if settings_path else None)


@click.group(
    commands=[
        gui_command,
        cameras_command,
        track_command,
        monitor_command,
        label_command,
        train_command,
        evaluate_command,
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="mvface", message="mvface %(version)s")  # reads the metadata only when given
@click.pass_context
def app(context: click.Context) -> int | None:
    """Track 68 face landmarks in cameras, videos and images. With no command, open the GUI."""
    from mvface.app.runtime.log_handler import configure_logging

    configure_logging()
    return None if context.invoked_subcommand else context.invoke(gui_command)


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status. An `MvfaceError` is printed as one line."""
    arguments = options.insert_default_addresses(sys.argv[1:])
    try:
        sys.exit(_run_command(arguments))
    except click.ClickException as error:
        error.message = _escape_error_message(_redact_arguments(error.message, arguments))  # type: ignore[misc]
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(get_signal_status(signal.SIGINT))
    except MvfaceError as error:
        sys.exit(f"mvface: {_escape_error_message(str(error))}")


def _run_command(arguments: list[str]) -> int | None:
    try:
        return app.main(arguments, "mvface", standalone_mode=False)
    except click.Abort as error:
        if isinstance(error.__cause__, EOFError):  # click takes it for Ctrl-D at a prompt, of which there is none
            raise error.__cause__ from None
        raise
    except click.ClickException:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error, MvfaceError) else error
        has_other_cause = cause is None or isinstance(cause, FileNotFoundError | PermissionError)
        if isinstance(cause, MemoryError) or (not has_other_cause and is_memory_low()):
            details = "; ".join([str(error) or type(error).__name__, *getattr(error, "__notes__", ())])
            raise MvfaceError(f"there is not enough memory ({details})") from error
        raise


def _redact_arguments(message: str, arguments: list[str]) -> str:
    """click echoes a misplaced argument, which may be a URL with a password."""
    for argument in arguments:
        if "://" in argument:
            value = argument.partition("=")[2] if argument.startswith("--") else argument
            message = message.replace(value, redact_url(value)).replace(repr(value), repr(redact_url(value)))
    return message


def _escape_error_message(message: str) -> str:
    return _CONTINUATION.join(map(escape_control_characters, message.split(_CONTINUATION)))

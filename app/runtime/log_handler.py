"""Prints log records on standard error."""

import logging
import sys
from contextlib import suppress

from mvface.errors import MvfaceError
from mvface.utils.formatting import escape_control_characters


class _StandardErrorHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, because a progress display replaces it to keep lines above its bars."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            print(escape_control_characters(self.format(record)), file=sys.stderr)


def configure_logging() -> None:
    """Print each log record as one line, with control characters escaped, unless logging is already configured."""
    logging.basicConfig(format="mvface: %(message)s", handlers=[_StandardErrorHandler()])


def report_thread_error(error: Exception) -> str:
    """Log `error`, which ended a writer thread, and return its message. An unexpected one logs its traceback."""
    is_expected = isinstance(error, MvfaceError)
    cause = str(error) if is_expected else f"unexpected {type(error).__name__}: {error}"
    message = "; ".join([cause, *getattr(error, "__notes__", [])])
    logging.getLogger("mvface").error("%s", message, exc_info=None if is_expected else error)
    return message

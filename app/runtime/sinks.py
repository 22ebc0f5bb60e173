"""Opens the requested sinks, and writes each result to all of them."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from mvface.app.runtime.sink_table import SINKS
from mvface.driver.result import DRIVER_FIELDS, DriverResult
from mvface.errors import OutputError
from mvface.outputs.config import OutputConfig
from mvface.outputs.fields import OutputField, select_fields
from mvface.outputs.files.write_errors import ClosedPipeError
from mvface.outputs.sink import InapplicableOutputError, Sink, SinkContext
from mvface.result import Result

_FILE_CHECK_INTERVAL_S = 1.0


def select_result_fields(config: OutputConfig, first_result: Result) -> list[OutputField]:
    """Return the fields that `config` selects, and those of the driver or the image file if `first_result` has one."""
    extra_fields = DRIVER_FIELDS if isinstance(first_result, DriverResult) else ()
    return select_fields(config.field_groups, first_result.file is not None, extra_fields)


@contextmanager
def open_sinks(context: SinkContext) -> Iterator[Callable[[Result], None]]:
    """Yield a function that writes a result to every target of `context.config`, and close the sinks on exit."""
    sinks: list[Sink] = []
    next_check_s = 0.0

    def write_result(result: Result) -> None:
        nonlocal next_check_s
        if result.captured_s >= next_check_s:  # or a camera could record into a removed directory for hours
            next_check_s = result.captured_s + _FILE_CHECK_INTERVAL_S
            context.transaction.check_staged_files()
        for sink in sinks:
            sink.write_result(result)
        context.completeness.record_frame(result)

    with ExitStack() as stack:
        try:
            for name, spec in SINKS.items():
                if target := context.config.targets.get(name):
                    try:
                        sink = pkgutil.resolve_name(f"mvface.{spec.factory}")(target, context)
                        sinks.insert(0, stack.enter_context(closing(sink)))
                    except InapplicableOutputError as error:
                        if not context.config.omits_inapplicable:
                            raise OutputError(f"cannot write {target}: {error}") from error
                        context.transaction.omitted_targets[target] = str(error)
            yield write_result
        except BaseException as error:
            if not isinstance(error, ClosedPipeError):
                with suppress(Exception):  # it would hide the root cause
                    stack.close()
            raise

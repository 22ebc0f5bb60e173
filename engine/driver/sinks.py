"""The driver monitor's outputs: the event log and the report."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mvface.driver.monitor import DriverMonitor
from mvface.driver.result import DriverResult
from mvface.driver.state import Event
from mvface.outputs.sink import SinkContext, TextSink
from mvface.result import Result


@dataclass(frozen=True, kw_only=True)
class DriverSinkContext(SinkContext):
    """The context of a run in which `monitor` turns each result into a `DriverResult`."""

    monitor: DriverMonitor


class EventSink(TextSink):
    """One JSON line per event, written when the event ends."""

    def __init__(self, path: Path, context: DriverSinkContext) -> None:
        super().__init__(path, context)
        self._monitor = context.monitor

    def format_result(self, result: Result) -> str:
        assert isinstance(result, DriverResult)
        return format_events(result.driver.ended)

    def format_end(self) -> str:
        return format_events(self._monitor.list_active_events())


class ReportSink(TextSink):
    """The HTML report."""

    def __init__(self, path: Path, context: DriverSinkContext) -> None:
        from mvface.driver.report import DriverReport  # deferred: Jinja and Pillow would slow every startup

        super().__init__(path, context)
        self._context = context
        self._report = DriverReport(context.source.name)

    def write_result(self, result: Result) -> None:
        assert isinstance(result, DriverResult)
        self._report.add_result(result)

    def format_end(self) -> str:
        return self._report.render_html(self._context.monitor, self._context.completeness)


def format_events(events: Iterable[Event]) -> str:
    """Return `events` as JSON Lines."""
    return "".join(f"{event.to_json()}\n" for event in events)

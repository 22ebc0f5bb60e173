"""A tracking result that has passed through the driver monitor, with its own fields and overlay."""

from dataclasses import dataclass
from typing import Any

from mvface.driver.monitor import DriverMonitor
from mvface.driver.overlay import ATTENTION_COLORS, build_driver_status
from mvface.driver.state import DriverState
from mvface.face import Face
from mvface.outputs.fields import OutputField, ValueType
from mvface.rendering.overlay import build_face_primitives, build_primitives
from mvface.rendering.primitives import DrawPrimitive
from mvface.rendering.viewport import Viewport
from mvface.result import Result


@dataclass(frozen=True, eq=False, kw_only=True)
class DriverResult(Result):
    """A result whose only face is the driver's, with the monitor's state in `driver`."""

    driver: DriverState


def attach_driver_state(result: Result, state: DriverState, driver: Face | None) -> DriverResult:
    """Return a copy of `result` with `state`, and without the faces other than `driver`."""
    values: dict[str, Any] = {**vars(result), "faces": [driver] if driver else [], "driver": state}
    return DriverResult(**values)


def apply_monitor(monitor: DriverMonitor, result: Result) -> DriverResult:
    """Update `monitor` with `result`, and return a copy with the new state."""
    return attach_driver_state(result, monitor.update(result.faces, result.time_s), monitor.driver)


def get_driver_state(result: Result | None) -> DriverState | None:
    """Return the state in `result`, or None if no monitor was applied."""
    return result.driver if isinstance(result, DriverResult) else None


@build_primitives.register(DriverResult)
def _build_driver_primitives(
    result: DriverResult, layers: frozenset[str] | None, viewport: Viewport | None = None
) -> list[DrawPrimitive]:
    if layers is None:
        return []
    status = build_driver_status(result.driver, viewport or Viewport(0, 0, *result.size_px))
    layers -= {"label"}  # the driver's id and pose region mean nothing to the viewer
    return build_face_primitives(result, layers, viewport, ATTENTION_COLORS[result.driver.attention], status)


def _make_state_field(name: str, value_type: ValueType = ValueType.TEXT, decimals: int = 0) -> OutputField:
    def get_value(result: Result) -> object:
        return getattr(get_driver_state(result), name, None)

    return OutputField(get_value, value_type, None, (name,), decimals, is_per_frame=True, is_optional=True)


DRIVER_FIELDS = (
    *map(_make_state_field, ("attention", "zone", "signal", "alert")),
    _make_state_field("perclos", ValueType.FLOAT, decimals=3),
    *map(_make_state_field, ("target", "drowsiness")),
)

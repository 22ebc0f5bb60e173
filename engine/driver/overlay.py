"""The driver monitor's part of the overlay: the color of each state, and the status banner."""

from mvface.driver.state import Attention, DriverState, Zone
from mvface.rendering.colors import ALERT_COLOR, DARK_COLOR, LIGHT_COLOR
from mvface.rendering.glyphs import measure_label_px
from mvface.rendering.primitives import Color, Text
from mvface.rendering.viewport import Viewport

_WARNING_COLOR: Color = (100, 70, 170)
ATTENTION_COLORS: dict[Attention, Color] = {
    Attention.ON_ROAD: (70, 205, 140),
    Attention.AWAY: (255, 176, 46),
    Attention.EYES_CLOSED: (240, 80, 85),
    Attention.EYES_NOT_VISIBLE: (178, 148, 245),
    Attention.NO_FACE: (150, 156, 166),
    Attention.CALIBRATING: (110, 180, 245),
}


def describe_state(state: DriverState) -> str:
    """Return the attention of `state` as display text, with the zone of a glance."""
    if state.attention is not Attention.AWAY:
        return state.attention.value
    return f"looking to the driver's {state.zone}" if state.zone in (Zone.LEFT, Zone.RIGHT) else f"looking {state.zone}"


def build_driver_status(state: DriverState, viewport: Viewport) -> Text:
    """Return a banner across the top of `viewport` for the active alert, or else a small label with the attention."""
    height_px = min(max(viewport.width_px, viewport.height_px) / 18, viewport.width_px / 13)
    if state.alert:
        text, color, width_px = state.alert.label.upper(), LIGHT_COLOR, viewport.width_px
        background = ALERT_COLOR if state.alert.is_alarm else _WARNING_COLOR
    else:
        text, color, width_px = describe_state(state), DARK_COLOR, 0
        background, height_px = ATTENTION_COLORS[state.attention], max(height_px / 2.2, 11)
    bottom_px = viewport.top_px + measure_label_px(text, height_px)[1]
    return Text(text, viewport.left_px, bottom_px, height_px, color, background, width_px)

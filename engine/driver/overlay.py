"""The driver monitor's part of the overlay: the color of each state, and the status banner."""

from mvface.driver.state import Attention, DriverState, Drowsiness, Zone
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
DROWSINESS_COLORS: dict[Drowsiness, Color] = {
    Drowsiness.ALERT: ATTENTION_COLORS[Attention.ON_ROAD],
    Drowsiness.SLIGHTLY_DROWSY: ATTENTION_COLORS[Attention.AWAY],
    Drowsiness.DROWSY: ATTENTION_COLORS[Attention.EYES_CLOSED],
}


def describe_state(state: DriverState) -> str:
    """Return the attention of `state` as display text, with the target or the zone of a glance."""
    if state.attention is not Attention.AWAY:
        return state.attention.value
    if state.target:
        return f"looking at the {state.target}"
    return f"looking to the driver's {state.zone}" if state.zone in (Zone.LEFT, Zone.RIGHT) else f"looking {state.zone}"


def build_driver_status(state: DriverState, viewport: Viewport) -> list[Text]:
    """Return a banner across the top of `viewport` for the alert or the attention, and a label for the drowsiness.

    Their size follows the viewport, so that a full screen can be read from across a room.
    """
    height_px = min(max(viewport.width_px, viewport.height_px) / 18, viewport.width_px / 13)
    label_height_px = max(0.7 * height_px, 11)
    if state.alert:
        text, color = state.alert.label.upper(), LIGHT_COLOR
        background = ALERT_COLOR if state.alert.is_alarm else _WARNING_COLOR
    else:
        text, color = describe_state(state), DARK_COLOR
        background, height_px = ATTENTION_COLORS[state.attention], label_height_px
    bottom_px = viewport.top_px + measure_label_px(text, height_px)[1]
    texts = [Text(text, viewport.left_px, bottom_px, height_px, color, background, viewport.width_px)]
    if level := state.drowsiness:
        bottom_px = viewport.top_px + viewport.height_px
        text, background = f"driver is {level}", DROWSINESS_COLORS[level]
        texts.append(Text(text, viewport.left_px, bottom_px, label_height_px, DARK_COLOR, background))
    return texts

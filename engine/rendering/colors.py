"""The overlay's RGB palette."""

from mvface.rendering.primitives import Color

REGION_COLORS: tuple[Color, ...] = (  # indexed by `Face.region`
    (196, 150, 255),
    (86, 180, 255),
    (70, 225, 160),
    (255, 190, 70),
    (255, 130, 170),
)
PERSON_COLORS: tuple[Color, ...] = (  # indexed by `Face.id`, cyclically
    (60, 220, 215),
    (255, 160, 60),
    (180, 145, 255),
    (215, 235, 90),
    (255, 130, 200),
    (90, 165, 255),
    (100, 215, 110),
    (235, 205, 175),
)
AXIS_COLORS: tuple[Color, ...] = ((255, 90, 90), (120, 230, 90), (80, 150, 255))  # lateral, up, forward
GAZE_COLOR: Color = (255, 235, 60)
LIGHT_COLOR: Color = (255, 255, 255)
DARK_COLOR: Color = (16, 20, 24)
LOW_CONFIDENCE_COLOR: Color = (255, 80, 70)
ALERT_COLOR: Color = (200, 30, 40)

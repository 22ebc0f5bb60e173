"""A diagram of the road region, as the driver sees them, with a dot where the driver is looking."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from mvface.app.gui.driver.plots import THRESHOLD_COLOR
from mvface.driver.overlay import ATTENTION_COLORS
from mvface.driver.settings import DriverSettings
from mvface.driver.state import Attention, DriverState, Zone

_HALF_WIDTH_DEG = 55
_HALF_HEIGHT_DEG = 55
_IDLE_COLOR = QColor(128, 128, 128, 45)
_LABEL_ALIGNMENTS = {
    Zone.LEFT: Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop,
    Zone.RIGHT: Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop,
    Zone.DOWN: Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom,
}


class ZoneDiagram(QWidget):
    """Shows the road region with its hysteresis, and highlights the side of it that the driver is looking at."""

    def __init__(self) -> None:
        super().__init__()
        self._state: DriverState | None = None
        self._settings = DriverSettings()
        self.setAccessibleName("Gaze zones")
        self.setToolTip("Where the driver is looking, as seen from the driver's seat")

    def show_state(self, state: DriverState | None, settings: DriverSettings) -> None:
        """Display `state`, with the zone limits in `settings`."""
        self._state, self._settings = state, settings
        self.update()

    def sizeHint(self) -> QSize:
        line_px = self.fontMetrics().height()
        return QSize(8 * line_px, 8 * line_px)

    def paintEvent(self, event: QPaintEvent) -> None:
        state, palette, bounds = self._state, self.palette(), QRectF(self.rect())
        is_away = state is not None and state.attention is Attention.AWAY
        active_color = QColor(*ATTENTION_COLORS[state.attention]) if state and state.zone else _IDLE_COLOR
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(bounds, active_color if is_away else _IDLE_COLOR)
            painter.setPen(QPen(QColor(*THRESHOLD_COLOR), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(palette.window() if is_away else active_color)
            painter.drawPolygon(self._build_road_outline(1))
            painter.setPen(QPen(palette.text().color(), 1, Qt.PenStyle.DotLine))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawPolygon(self._build_road_outline(self._settings.back_on_road_distance))
            painter.setPen(QColor(Qt.GlobalColor.black) if is_away else palette.text().color())
            for zone, alignment in _LABEL_ALIGNMENTS.items():
                painter.drawText(bounds.adjusted(3, 0, -3, 0), alignment, zone.value)
            if state and state.offset:
                painter.setPen(QPen(QColor(Qt.GlobalColor.black), 2))
                painter.setBrush(Qt.GlobalColor.white)
                radius_px = self.fontMetrics().height() / 3
                painter.drawEllipse(self._map_to_widget(*state.offset), radius_px, radius_px)

    def _build_road_outline(self, road_distance: float) -> list[QPointF]:
        settings, angles = self._settings, np.linspace(0, 2 * np.pi, 64, endpoint=False)
        yaws_deg = road_distance * np.cos(angles) * settings.away_side_deg
        pitches_deg = (
            road_distance * np.sin(angles) * np.where(angles < np.pi, settings.away_up_deg, settings.away_down_deg)
        )
        return list(map(self._map_to_widget, yaws_deg.tolist(), pitches_deg.tolist(), strict=True))

    def _map_to_widget(self, yaw_deg: float, pitch_deg: float) -> QPointF:
        x, y = (min(max(value, -0.9), 0.9) for value in (yaw_deg / _HALF_WIDTH_DEG, pitch_deg / _HALF_HEIGHT_DEG))
        return QPointF(self.width() * (1 + x) / 2, self.height() * (1 - y) / 2)

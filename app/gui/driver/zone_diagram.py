"""A diagram of the gaze zones, as the driver sees them, with a dot where the driver is looking."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from mvface.driver.overlay import ATTENTION_COLORS
from mvface.driver.settings import DriverSettings
from mvface.driver.state import DriverState, Zone

_HALF_WIDTH_DEG = 70
_HALF_HEIGHT_DEG = 50
_DOT_RADIUS_PX = 5


class ZoneDiagram(QWidget):
    """Shows the road between the four zones away from it, and highlights the current one."""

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
        return QSize(190, 130)

    def paintEvent(self, event: QPaintEvent) -> None:
        state, settings, palette = self._state, self._settings, self.palette()
        bounds = QRectF(self.rect())
        road = QRectF(
            self._map_to_widget(-settings.away_side_deg, settings.away_up_deg),
            self._map_to_widget(settings.away_side_deg, -settings.away_down_deg),
        )
        zone_rects = {
            Zone.ROAD: road,
            Zone.LEFT: QRectF(bounds.topLeft(), QPointF(road.left(), bounds.bottom())),
            Zone.RIGHT: QRectF(QPointF(road.right(), 0), bounds.bottomRight()),
            Zone.UP: QRectF(QPointF(road.left(), 0), road.topRight()),
            Zone.DOWN: QRectF(road.bottomLeft(), QPointF(road.right(), bounds.bottom())),
        }
        with QPainter(self) as painter:
            for zone, rect in zone_rects.items():
                if state and state.zone is zone:
                    fill, text_color = QColor(*ATTENTION_COLORS[state.attention]), QColor(Qt.GlobalColor.black)
                else:
                    fill, text_color = QColor(128, 128, 128, 45), palette.text().color()
                painter.fillRect(rect.adjusted(1, 1, -1, -1), fill)
                painter.setPen(text_color)
                vertical = Qt.AlignmentFlag.AlignBottom if zone is Zone.DOWN else Qt.AlignmentFlag.AlignTop
                painter.drawText(rect.adjusted(0, 2, 0, -2), Qt.AlignmentFlag.AlignHCenter | vertical, zone.value)
            if state and state.offset:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(Qt.GlobalColor.black), 2))
                painter.setBrush(Qt.GlobalColor.white)
                painter.drawEllipse(self._map_to_widget(*state.offset), _DOT_RADIUS_PX, _DOT_RADIUS_PX)

    def _map_to_widget(self, yaw_deg: float, pitch_deg: float) -> QPointF:
        x, y = (min(max(value, -0.9), 0.9) for value in (yaw_deg / _HALF_WIDTH_DEG, pitch_deg / _HALF_HEIGHT_DEG))
        return QPointF(self.width() * (1 + x) / 2, self.height() * (1 - y) / 2)

"""A live bar chart of the action unit probabilities of one face."""

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from mvface.face import ACTION_UNIT_NAMES, ACTION_UNITS, ACTIVE_PROBABILITY, Face, get_largest_face

_BAR_HEIGHT_PX = 40
_LABEL_SIZE_PX = 10
_LABEL_HEIGHT_PX = 14
_ACTIVE_HEIGHT_PX = ACTIVE_PROBABILITY * _BAR_HEIGHT_PX


class ActionUnitBars(QWidget):
    """One numbered bar per action unit, for the largest face, above the name of the most probable active unit.

    Attributes:
        bar_heights_px: The height of each bar, by action unit number.
    """

    def __init__(self) -> None:
        super().__init__()
        self.bar_heights_px: dict[int, int] = {}
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Action units")

    def show_faces(self, faces: list[Face]) -> None:
        """Display the largest of `faces`."""
        face = get_largest_face(faces)
        action_units = (face and face.action_units) or {}
        bar_heights_px = {number: int(_BAR_HEIGHT_PX * probability) for number, probability in action_units.items()}
        if bar_heights_px != self.bar_heights_px:  # most frames change no pixel
            is_same_name = _get_active_name(bar_heights_px) == _get_active_name(self.bar_heights_px)
            self.bar_heights_px = bar_heights_px
            self.update(0, 0, self.width(), _BAR_HEIGHT_PX if is_same_name else self.height())

    def sizeHint(self) -> QSize:
        return QSize(220, _BAR_HEIGHT_PX + _LABEL_HEIGHT_PX + self.fontMetrics().height())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            number = ACTION_UNITS[min(event.x() * len(ACTION_UNITS) // self.width(), len(ACTION_UNITS) - 1)]
            QToolTip.showText(event.globalPos(), ACTION_UNIT_NAMES[number], self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = self.palette()
        base, active, inactive = palette.base(), palette.highlight(), palette.placeholderText()
        step_px = self.width() / len(ACTION_UNITS)
        with QPainter(self) as painter:
            for index, number in enumerate(ACTION_UNITS):
                left_px, height_px = index * step_px + 1, self.bar_heights_px.get(number, 0)
                painter.fillRect(QRectF(left_px, 0, step_px - 2, _BAR_HEIGHT_PX), base)
                bar = QRectF(left_px, _BAR_HEIGHT_PX - height_px, step_px - 2, height_px)
                painter.fillRect(bar, active if height_px >= _ACTIVE_HEIGHT_PX else inactive)
            if event.rect().bottom() >= _BAR_HEIGHT_PX:  # text costs more than the bars, and seldom changes
                self._paint_labels(painter, step_px)

    def _paint_labels(self, painter: QPainter, step_px: float) -> None:
        alignment = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
        painter.drawText(self.rect(), alignment, _get_active_name(self.bar_heights_px))
        font = painter.font()
        font.setPixelSize(_LABEL_SIZE_PX)
        painter.setFont(font)
        for index, number in enumerate(ACTION_UNITS):
            label_rect = QRectF(index * step_px, _BAR_HEIGHT_PX, step_px, _LABEL_HEIGHT_PX)
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, str(number))


def _get_active_name(bar_heights_px: dict[int, int]) -> str:
    """Return the name of the most probable active unit, or an empty string if none is active."""
    if max(bar_heights_px.values(), default=0) < _ACTIVE_HEIGHT_PX:
        return ""
    return ACTION_UNIT_NAMES[max(bar_heights_px, key=bar_heights_px.__getitem__)]

"""The seek slider, which also shows the marked range."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QProxyStyle, QSlider, QStyle

from mvface.sources.time_range import FULL_RANGE, TimeRange

_RANGE_ALPHA = 90


class _AbsoluteSliderStyle(QProxyStyle):
    """Makes a click on the slider's groove seek to that position, instead of moving by one page."""

    def styleHint(self, hint: QStyle.StyleHint, *args: object) -> int:
        if hint == QStyle.StyleHint.SH_Slider_AbsoluteSetButtons:
            return Qt.MouseButton.LeftButton.value
        return super().styleHint(hint, *args)  # type: ignore[arg-type]


class PositionSlider(QSlider):
    """A horizontal slider whose value is a time in milliseconds."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._marked_range = FULL_RANGE
        self._style = _AbsoluteSliderStyle("Fusion")  # `setStyle` does not take ownership
        self.setStyle(self._style)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("Seek")

    def highlight_range(self, marked_range: TimeRange) -> None:
        """Highlight `marked_range`, unless it is `FULL_RANGE`."""
        self._marked_range = marked_range
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._marked_range != FULL_RANGE:
            left, right = map(self._get_position_px, (self._marked_range.start_s, self._marked_range.end_s))
            color = self.palette().highlight().color()
            color.setAlpha(_RANGE_ALPHA)
            with QPainter(self) as painter:
                painter.fillRect(QRect(left, 0, right - left + 1, self.height()), color)
        super().paintEvent(event)

    def _get_position_px(self, time_s: float) -> int:
        handle_width_px = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength)
        time_ms = round(min(1000 * time_s, self.maximum()))
        span_px = self.width() - handle_width_px
        return handle_width_px // 2 + QStyle.sliderPositionFromValue(0, self.maximum(), time_ms, span_px)

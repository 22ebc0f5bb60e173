"""Scrolling plots of the driver's gaze, eyes and mouth."""

import itertools

import numpy as np
import pyqtgraph
from PySide6.QtCore import QEvent, Qt

from mvface.app.gui.state.driver_analysis import HISTORY_S
from mvface.driver.settings import DriverSettings
from mvface.driver.state import DriverState
from mvface.driver.traces import TRACES, Trace, get_trace_values

_PLOTTED_TRACES = TRACES[:-1]  # PERCLOS changes too slowly
_CURVE_COLOR = (59, 142, 234)
THRESHOLD_COLOR = (229, 72, 77)
_THRESHOLD_STYLES = (THRESHOLD_COLOR, Qt.PenStyle.DashLine), ((136, 136, 136), Qt.PenStyle.DotLine)
_STYLE_EVENTS = (QEvent.Type.PaletteChange, QEvent.Type.FontChange)


class DriverPlots(pyqtgraph.GraphicsLayoutWidget):
    """One plot per trace, with a dashed line where its condition starts, and a dotted one where it ends.

    Attributes:
        curves: The plotted curves, by trace name.
    """

    def __init__(self) -> None:
        super().__init__()
        self.curves: dict[str, pyqtgraph.PlotCurveItem] = {}
        self._shown: tuple[list[DriverState], DriverSettings] | None = None
        self._threshold_lines: list[pyqtgraph.InfiniteLine] = []
        self.setBackground(None)
        self.setAccessibleName("Plots of gaze, eye openness and mouth opening")
        self.setToolTip(
            f"The last {HISTORY_S:.0f} seconds. A condition starts at the dashed line, and ends at the dotted one"
        )
        self.ci.setContentsMargins(0, 0, 0, 0)
        self.ci.setSpacing(0)
        self._plots = {trace.name: self._create_plot(trace) for trace in _PLOTTED_TRACES}
        self._apply_style()

    def show_states(self, states: list[DriverState], settings: DriverSettings) -> None:
        """Plot `states`, which end at the right edge, with the thresholds in `settings`."""
        if (states, settings) == self._shown:
            return
        self._shown = states, settings
        relative_times_s = np.array([state.time_s - states[-1].time_s for state in states])
        values = np.reshape([get_trace_values(state) for state in states], (-1, len(TRACES)))
        for index, trace in enumerate(_PLOTTED_TRACES):
            self.curves[trace.name].setData(relative_times_s, values[:, index].clip(*trace.limits))
        thresholds = [threshold for trace in _PLOTTED_TRACES for threshold in trace.get_thresholds(settings)]
        for line, threshold in zip(self._threshold_lines, thresholds, strict=True):
            line.setValue(threshold)

    def event(self, event: QEvent) -> bool:
        if event.type() in _STYLE_EVENTS and "_plots" in vars(self):  # also sent during construction
            self._apply_style()
        return super().event(event)

    def _create_plot(self, trace: Trace) -> pyqtgraph.PlotItem:
        plot = self.addPlot(enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.setRange(xRange=(-HISTORY_S, 0), yRange=trace.limits, padding=0.06)
        plot.getAxis("left").setTicks([list(trace.ticks.items())])
        plot.getAxis("bottom").setTicks([[(-10, "-10 s")]])
        self._threshold_lines += [plot.addLine(y=threshold) for threshold in trace.get_thresholds(DriverSettings())]
        self.curves[trace.name] = pyqtgraph.PlotCurveItem(connect="finite")
        plot.addItem(self.curves[trace.name])
        return plot

    def _apply_style(self) -> None:
        text_color, font, metrics = self.palette().text().color(), self.font(), self.fontMetrics()
        width_px = max(metrics.height() // 14, 1)
        for line, (color, style) in zip(self._threshold_lines, itertools.cycle(_THRESHOLD_STYLES), strict=False):
            line.setPen(color, style=style, width=width_px)
        for trace in _PLOTTED_TRACES:
            plot = self._plots[trace.name]
            self.curves[trace.name].setPen(_CURVE_COLOR, width=2 * width_px)
            plot.setTitle(trace.name, color=text_color, size=f"{font.pointSizeF():g}pt")
            plot.titleLabel.setMaximumHeight(1.5 * metrics.height())  # pyqtgraph fixes these at 30 px
            plot.layout.setRowFixedHeight(0, 1.5 * metrics.height())
            plot.getAxis("left").setWidth(max(map(metrics.horizontalAdvance, trace.ticks.values())) + 8)
            plot.getAxis("bottom").setHeight(metrics.height() + 6)
            for side in ("left", "bottom"):
                plot.getAxis(side).setTextPen(text_color)
                plot.getAxis(side).setTickFont(font)
        self.resizeEvent(None)

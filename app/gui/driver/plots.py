"""Scrolling plots of the driver's gaze, eyes and mouth."""

import numpy as np
import pyqtgraph
from PySide6.QtCore import QEvent, Qt

from mvface.app.gui.state.driver_analysis import HISTORY_S
from mvface.driver.settings import DriverSettings
from mvface.driver.state import DriverState
from mvface.driver.traces import TRACES, Trace, get_trace_values

_PLOTTED_TRACES = TRACES[:-1]  # PERCLOS changes too slowly
_CURVE_COLOR = (59, 142, 234)
_THRESHOLD_COLOR = (229, 72, 77)


class DriverPlots(pyqtgraph.GraphicsLayoutWidget):
    """One plot per trace, with the monitor's thresholds as dashed lines.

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
        self.setToolTip(f"The last {HISTORY_S:.0f} seconds. Dashed lines are thresholds")
        self.ci.setContentsMargins(0, 0, 0, 0)
        self._plots = {trace.name: self._create_plot(trace) for trace in _PLOTTED_TRACES}
        self._apply_palette()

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
        if event.type() == QEvent.Type.PaletteChange and "_plots" in vars(self):  # also sent during construction
            self._apply_palette()
        return super().event(event)

    def _create_plot(self, trace: Trace) -> pyqtgraph.PlotItem:
        plot = self.addPlot(enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.setRange(xRange=(-HISTORY_S, 0), yRange=trace.limits, padding=0.06)
        plot.getAxis("left").setTicks([list(trace.ticks.items())])
        plot.getAxis("left").setWidth(max(map(self.fontMetrics().horizontalAdvance, trace.ticks.values())) + 8)
        plot.getAxis("bottom").setTicks([[(time_s, f"{time_s} s") for time_s in (-10, -5)]])
        for threshold in trace.get_thresholds(DriverSettings()):
            pen = pyqtgraph.mkPen(_THRESHOLD_COLOR, style=Qt.PenStyle.DashLine)
            self._threshold_lines.append(plot.addLine(y=threshold, pen=pen))
        self.curves[trace.name] = pyqtgraph.PlotCurveItem(pen=pyqtgraph.mkPen(_CURVE_COLOR, width=2), connect="finite")
        plot.addItem(self.curves[trace.name])
        return plot

    def _apply_palette(self) -> None:
        text_color = self.palette().text().color()
        for name, plot in self._plots.items():
            plot.setTitle(name, color=text_color, size=f"{self.font().pointSize()}pt")
            for side in ("left", "bottom"):
                plot.getAxis(side).setTextPen(text_color)

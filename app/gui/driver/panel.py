"""The driver view's panel: the current state, the gaze zones, the plots and the event list."""

import math
import time
from collections import Counter
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QFontMetrics, QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QMenu,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from mvface.app.gui.controllers.driver import DriverController
from mvface.app.gui.driver.alarm import Alarm
from mvface.app.gui.driver.plots import DriverPlots
from mvface.app.gui.driver.zone_diagram import ZoneDiagram
from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.widgets.notifications import create_plain_label
from mvface.driver.overlay import describe_state
from mvface.driver.state import Attention, DriverState, Event, EventType
from mvface.driver.statistics import group_episodes
from mvface.utils.formatting import format_count, format_timestamp

_REDRAW_INTERVAL_S = 0.1
_UNSCALED_SIZE_PX = 1280, 720
_MIN_WIDTH_PX = 720
_PRE_ROLL_S = 2.0  # clicking an event seeks to this long before it
_DRIVER_LABELS = {"auto": "Driver: automatic", "left": "Driver: image left", "right": "Driver: image right"}


class DriverPanel(QWidget):
    """Displays the analysis of `controller`, and plays the alarm. `preferences` stores the mute setting.

    Attributes:
        seek_requested: Emitted with a time in seconds when the user clicks an event.
    """

    seek_requested = Signal(float)

    def __init__(self, controller: DriverController, preferences: Preferences) -> None:
        super().__init__()
        self._controller = controller
        self._state: DriverState | None = None
        self._events: list[Event] = []
        self._last_redraw_s = 0.0
        self.state_label = create_plain_label()
        self.statistics_label = create_plain_label()
        self.statistics_label.setToolTip("PERCLOS: the percentage of the last minute with eyes closed, except blinks")
        self.zone_diagram = ZoneDiagram()
        self.plots = DriverPlots()
        self.event_list = QTreeWidget()
        self.event_list.setRootIsDecorated(False)
        self.event_list.setHeaderLabels(["Event", "Start", "Duration"])
        self.event_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.event_list.setToolTip("When playing a file, click an event to jump to it")
        self.event_list.itemClicked.connect(self._seek_to_event)

        self.driver_combo_box = QComboBox(placeholderText="Driver: clicked face")
        self.driver_combo_box.addItems(list(_DRIVER_LABELS.values()))
        self.driver_combo_box.setToolTip("Who is driving. You can also click a face")
        self.driver_combo_box.activated.connect(lambda index: controller.set_options(driver=[*_DRIVER_LABELS][index]))
        self.set_forward_button = QPushButton("Set forward")
        self.set_forward_button.setCheckable(True)
        self.set_forward_button.setToolTip("Fix the current head direction as the road. Click again to estimate it")
        self.set_forward_button.clicked.connect(self._toggle_fixed_forward)
        self.thresholds_button = QPushButton("Thresholds…")
        self.thresholds_button.clicked.connect(controller.edit_settings)
        self.save_button = QPushButton("Save")
        save_menu = QMenu(self)
        save_menu.addAction("&Report…", controller.save_report)
        save_menu.addAction("&Events…", controller.save_events)
        self.save_button.setMenu(save_menu)
        self.mute_checkbox = QCheckBox("Mute")
        self.mute_checkbox.setChecked(preferences.get_value(preference_keys.MUTE_ALARM))
        self.mute_checkbox.toggled.connect(partial(preferences.set_value, preference_keys.MUTE_ALARM))
        self.alarm = Alarm()
        self.alarm.playback_failed.connect(self._show_audio_failure, Qt.ConnectionType.QueuedConnection)
        self._build_layout()
        self._redraw_state()
        self.refresh()

    def show_state(self, state: DriverState | None) -> None:
        """Display the `state` of a new frame, and play the alarm if it calls for one."""
        previous, self._state = self._state, state
        if state and state.alert and state.alert.is_alarm and not self.mute_checkbox.isChecked():
            self.alarm.play()
        has_changed = not (state and previous) or (state.attention, state.alert) != (previous.attention, previous.alert)
        if has_changed or time.monotonic() - self._last_redraw_s >= _REDRAW_INTERVAL_S:
            self._redraw_state()

    def refresh(self) -> None:
        """Update the parts that do not depend on the frame. Call this a few times per second."""
        analysis, options = self._controller.analysis, self._controller.options
        if time.monotonic() - self._last_redraw_s >= 2 * _REDRAW_INTERVAL_S:  # playback stopped between two redraws
            self._redraw_state()
        self.set_forward_button.setChecked(options.forward is not None)
        self.driver_combo_box.setCurrentIndex(
            self.driver_combo_box.findText(_DRIVER_LABELS.get(str(options.driver), ""))
        )
        self.save_button.setEnabled(analysis is not None and analysis.is_ready_to_save)
        events = analysis.list_events() if analysis else []
        if events != self._events:
            self._events = events
            self._fill_event_list()
        perclos = "n/a" if self._state is None or self._state.perclos is None else f"{self._state.perclos:.0%}"
        counts = Counter(event.kind for event in events)
        parts = [
            f"Drowsiness: {(self._state and self._state.drowsiness) or 'n/a'}",
            f"PERCLOS {perclos}",
            *(format_count(counts[kind], kind) for kind in (EventType.BLINK, EventType.YAWN)),
        ]
        self.statistics_label.setText((analysis and analysis.progress_message) or " · ".join(parts))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._scale_to_window()
        return False

    def showEvent(self, event: QShowEvent) -> None:
        self.window().installEventFilter(self)
        self._scale_to_window()

    def _scale_to_window(self) -> None:
        """Enlarge the text and the charts with the window, so that they keep their share of a large screen."""
        window, font = self.window(), QApplication.font()
        scale = min(window.width() / _UNSCALED_SIZE_PX[0], window.height() / _UNSCALED_SIZE_PX[1])
        font.setPointSizeF(max(font.pointSizeF(), math.floor(font.pointSizeF() * scale)))
        for widget in (self, self.plots, self.event_list, self.event_list.header(), self.driver_combo_box):
            widget.setFont(font)
        metrics = QFontMetrics(font)
        font.setBold(True)
        self.state_label.setFont(font)
        self.event_list.setFixedWidth(metrics.horizontalAdvance("Short distraction 00:00.0 Duration") + 30)
        for chart in (self.zone_diagram, self.plots, self.event_list):
            chart.setFixedHeight(8 * metrics.height())

    def _build_layout(self) -> None:
        header, charts, footer = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        header.addWidget(self.state_label, 2)
        header.addWidget(self.statistics_label, 3)
        self.statistics_label.setAlignment(Qt.AlignmentFlag.AlignRight)
        charts.addWidget(self.zone_diagram)
        charts.addWidget(self.plots, 1)
        charts.addWidget(self.event_list)
        disclaimer = create_plain_label()
        disclaimer.setText("This is a demonstration, not a safety device.")
        footer.addWidget(disclaimer, 1)
        controls = (self.driver_combo_box, self.set_forward_button, self.thresholds_button, self.save_button)
        for control in (*controls, self.mute_checkbox):
            footer.addWidget(control)
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves keyboard focus on the video
        self.event_list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.event_list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        layout = QVBoxLayout(self)
        for row in (header, charts, footer):
            layout.addLayout(row)
        # Otherwise, enlarged text would keep the window from shrinking.
        self.setMinimumSize(_MIN_WIDTH_PX, 12 * self.fontMetrics().height())

    def _redraw_state(self) -> None:
        self._last_redraw_s = time.monotonic()
        state, analysis, settings = self._state, self._controller.analysis, self._controller.options.settings
        text = describe_state(state).capitalize() if state else "Waiting"
        if state and state.signal and state.attention is not Attention.EYES_CLOSED:
            text += f" (by {state.signal})"
        elif state and state.attention is Attention.CALIBRATING:
            text += f" ({state.forward_confidence:.0%})"
        self.state_label.setText(text)
        self.zone_diagram.show_state(state, settings)
        self.plots.show_states(analysis.list_recent_states(state.time_s) if analysis and state else [], settings)

    def _fill_event_list(self) -> None:
        episodes, event_list = group_episodes(self._events), self.event_list
        while event_list.topLevelItemCount() > len(episodes):
            event_list.takeTopLevelItem(len(episodes))
        for index, episode in enumerate(episodes):  # in place, to keep the scroll position and the selection
            item = event_list.topLevelItem(index)
            if item is None:
                item = QTreeWidgetItem(event_list)
                event_list.scrollToBottom()
            texts = (
                f"{episode.kinds[0].label} ",
                f"{format_timestamp(episode.onset_s, 1)} ",  # the padding scales with the font
                f"{episode.end_s - episode.onset_s:.1f} s",
            )
            for column, text in enumerate(texts):
                item.setText(column, text)
            item.setData(0, Qt.ItemDataRole.UserRole, episode.onset_s)

    def _seek_to_event(self, item: QTreeWidgetItem) -> None:
        self.seek_requested.emit(item.data(0, Qt.ItemDataRole.UserRole) - _PRE_ROLL_S)

    def _toggle_fixed_forward(self, is_fixed: bool) -> None:
        if is_fixed:
            self._controller.set_forward()
        else:
            self._controller.set_options(forward=None)

    def _show_audio_failure(self) -> None:
        self.mute_checkbox.setText("No audio device")
        self.mute_checkbox.setEnabled(False)

"""The playback controls for files: play, pause, step, seek, loop, and the marks of the range to export."""

import math

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QLabel, QToolBar

from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.widgets.actions import bind_to_preference, create_action, set_icon
from mvface.app.gui.widgets.position_slider import PositionSlider
from mvface.sources.playback import Playback
from mvface.sources.time_range import FULL_RANGE, TimeRange
from mvface.utils.formatting import format_timestamp

_SKIP_S = 5.0
_STEP_BACK_S = 0.002  # shorter than any frame, so the seek lands on the previous one
_END_MARGIN_S = 0.001  # a range excludes its end, but the marked frame is exported


class PlaybackToolbar(QToolBar):
    """Controls a `Playback`, and is hidden when there is none.

    Attributes:
        menu_actions: The actions of the Playback menu.
        position_slider: The playback position, in milliseconds.
        marked_range: The part of the file to export.
    """

    def __init__(self, preferences: Preferences) -> None:
        super().__init__("Playback")
        self._playback: Playback | None = None
        self._time_s = 0.0
        self.marked_range = FULL_RANGE
        self.play_action = create_action(self, "&Play or pause", "Space", "Play or pause", self._toggle_pause, "pause")
        self.step_back_action = create_action(self, "Step &back", ",", "Previous frame", self._step_back, "back")
        self.step_forward_action = create_action(
            self, "Step &forward", ".", "Next frame", self._step_forward, "forward"
        )
        self.loop_action = create_action(self, "&Loop", "L", "Restart at the end", self._apply_loop_setting, "loop")
        bind_to_preference(self.loop_action, preferences, preference_keys.LOOP_PLAYBACK)
        self.mark_start_action = create_action(
            self, "Mark &start", "I", "Export from this frame", self._mark_start, "mark_start"
        )
        self.mark_end_action = create_action(
            self, "Mark &end", "O", "Export up to this frame", self._mark_end, "mark_end"
        )
        self.clear_marks_action = create_action(
            self, "&Clear marks", "X", callback=lambda: self._set_marked_range(FULL_RANGE)
        )
        self.menu_actions = [
            self.play_action,
            self.step_back_action,
            self.step_forward_action,
            create_action(self, "Back 5 seconds", "Left", callback=lambda: self.seek(self._time_s - _SKIP_S)),
            create_action(self, "Forward 5 seconds", "Right", callback=lambda: self.seek(self._time_s + _SKIP_S)),
            self.loop_action,
            self.mark_start_action,
            self.mark_end_action,
            self.clear_marks_action,
        ]

        self.position_slider = PositionSlider()
        self.position_slider.setPageStep(round(1000 * _SKIP_S))
        self.position_slider.valueChanged.connect(lambda time_ms: self.seek(time_ms / 1000))
        self._time_label = QLabel(margin=6)
        self.addActions([self.step_back_action, self.play_action, self.step_forward_action])
        self.addWidget(self.position_slider)
        self.addWidget(self._time_label)
        self.addActions([self.mark_start_action, self.mark_end_action, self.loop_action])
        self.set_playback(None)

    def set_playback(self, playback: Playback | None) -> None:
        """Control `playback`, or hide the toolbar and disable its actions if it is None."""
        if playback is not self._playback:
            self._set_marked_range(FULL_RANGE)
        self._playback = playback
        self.setVisible(playback is not None)
        for action in self.menu_actions:
            action.setEnabled(playback is not None)
        if playback:
            with QSignalBlocker(self.position_slider):
                self.position_slider.setRange(0, round(1000 * (playback.duration_s or 0)))
            self._apply_loop_setting()

    def set_time(self, time_s: float) -> None:
        """Record `time_s` as the timestamp of the displayed frame."""
        self._time_s = time_s
        if self._playback and self._playback.is_paused:  # during playback, the window's periodic refresh is enough
            self.refresh()

    def refresh(self) -> None:
        """Update the slider, the time label and the play icon."""
        if not self.position_slider.isSliderDown():
            with QSignalBlocker(self.position_slider):
                self.position_slider.setValue(round(1000 * self._time_s))
        if self._playback:
            set_icon(self.play_action, "play" if self._playback.is_paused else "pause", self)
            text = format_timestamp(self._time_s)
            if self._playback.duration_s:
                text += f" / {format_timestamp(self._playback.duration_s)}"
            if self.marked_range != FULL_RANGE:
                text += f"  [{_format_range(self.marked_range)}]"
            self._time_label.setText(text)

    def seek(self, time_s: float) -> None:
        """Seek to `time_s`, if the source is a file."""
        if self._playback:
            self._playback.seek(time_s)

    def _mark_start(self) -> None:
        end_s = self.marked_range.end_s
        self._set_marked_range(TimeRange(self._time_s, end_s if end_s > self._time_s else math.inf))

    def _mark_end(self) -> None:
        start_s, end_s = self.marked_range.start_s, self._time_s + _END_MARGIN_S
        self._set_marked_range(TimeRange(start_s if start_s < end_s else 0.0, end_s))

    def _set_marked_range(self, marked_range: TimeRange) -> None:
        self.marked_range = marked_range
        self.position_slider.highlight_range(marked_range)
        self.refresh()

    def _toggle_pause(self) -> None:
        if self._playback:
            self._playback.set_paused(not self._playback.is_paused)
            self.refresh()

    def _step_forward(self) -> None:
        if self._playback:
            self._playback.step()

    def _step_back(self) -> None:
        if self._playback:
            self._playback.set_paused(True)
            self.seek(self._time_s - _STEP_BACK_S)

    def _apply_loop_setting(self) -> None:
        if self._playback:
            self._playback.is_looping = self.loop_action.isChecked()


def _format_range(time_range: TimeRange) -> str:
    end_text = format_timestamp(time_range.end_s, 1) if math.isfinite(time_range.end_s) else "end"
    return f"{format_timestamp(time_range.start_s, 1)} to {end_text}"

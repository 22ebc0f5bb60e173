"""Edits the driver monitor's thresholds."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QDoubleSpinBox, QFormLayout, QWidget

from mvface.app.gui.widgets.notifications import create_plain_label, format_error
from mvface.driver.setting_labels import SETTING_LABELS
from mvface.driver.settings import DriverSettings

# The main thresholds, with their steps. A settings file has them all.
_STEPS = {
    "away_side_deg": 1,
    "away_down_deg": 1,
    "away_up_deg": 1,
    "long_distraction_s": 0.5,
    "short_distraction_s": 0.5,
    "shut_below": 0.05,
    "open_again_above": 0.05,
    "microsleep_s": 0.1,
    "sleep_s": 0.5,
    "drowsy_perclos": 0.01,
    "alert_again_perclos": 0.01,
    "yawn_above": 0.01,
    "yawn_over_below": 0.01,
    "yawn_s": 0.1,
    "eyes_not_visible_s": 0.5,
    "no_driver_s": 0.5,
}
_MAX_VALUE = 86_400


class DriverSettingsDialog(QDialog):
    """A form that accepts only valid settings.

    Attributes:
        settings: The last valid settings in the form.
        spin_boxes: The editor of each setting, by its name.
        save_requested: Emitted when the user asks to save `settings` to a file.
    """

    save_requested = Signal()

    def __init__(self, parent: QWidget, settings: DriverSettings) -> None:
        super().__init__(parent)
        self.settings = self._initial_settings = settings
        self.spin_boxes: dict[str, QDoubleSpinBox] = {}
        self.error_label = create_plain_label()
        self._edits: dict[str, float] = {}  # only these replace the initial values, which the editors round
        self.setWindowTitle("Driver thresholds")
        form = QFormLayout(self)
        for name, step in _STEPS.items():
            label, suffix = SETTING_LABELS[name]
            spin_box = self.spin_boxes[name] = QDoubleSpinBox(suffix=suffix, singleStep=step, maximum=_MAX_VALUE)
            spin_box.setToolTip(name)
            spin_box.setValue(getattr(settings, name))
            spin_box.valueChanged.connect(partial(self._apply_edit, name))
            form.addRow(label, spin_box)
        button = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(button.Ok | button.Cancel | button.RestoreDefaults)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        buttons.button(button.RestoreDefaults).clicked.connect(self._restore_defaults)
        self._ok_button = buttons.button(button.Ok)
        self._save_button = buttons.addButton("Save as…", QDialogButtonBox.ButtonRole.ActionRole)
        self._save_button.setToolTip("Write a file for --settings")
        self._save_button.clicked.connect(self.save_requested)
        form.addRow(self.error_label)
        form.addRow(buttons)

    def _apply_edit(self, name: str, value: float) -> None:
        self._edits[name] = value
        try:
            self.settings, message = replace(self._initial_settings, **self._edits), ""
        except ValueError as error:
            message = format_error(f"invalid thresholds: {error}")
        self.error_label.setText(message)
        for button in (self._ok_button, self._save_button):
            button.setEnabled(not message)

    def _restore_defaults(self) -> None:
        self.settings = self._initial_settings = DriverSettings()
        for name, spin_box in self.spin_boxes.items():
            spin_box.setValue(getattr(self.settings, name))

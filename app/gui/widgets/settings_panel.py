"""The side panel: the pose region map, the action units, the tracker settings and the overlay layers."""

from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QFrame,
    QGridLayout,
    QGroupBox,
    QLayout,
    QScrollArea,
    QSlider,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from mvface.alignment.method import Method
from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import MAX_FACE_COUNT, MAX_SMOOTHING, Preferences
from mvface.app.gui.widgets.action_unit_bars import ActionUnitBars
from mvface.app.gui.widgets.region_map import RegionMapView
from mvface.face import Face
from mvface.rendering.layers import LAYERS

_METHOD_LABELS = {Method.HYBRID: "Hybrid", Method.CLM: "MV-CLM only", Method.SMR: "Cascade only"}
_SMOOTHING_STEPS_PER_UNIT = 10
_LAYER_COLUMN_COUNT = 2


class _DigitSpinBox(QSpinBox):
    """Leaves every printable key but the digits to the window's shortcuts."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and (text := event.text()) and text.isprintable() and not text.isdigit():
            event.ignore()
            return False
        return super().event(event)


class SettingsPanel(QScrollArea):
    """Shows the live charts and the controls that edit `preferences`.

    Attributes:
        layer_checkboxes: One checkbox per overlay layer, by layer key.
    """

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.region_map = RegionMapView()
        self.action_unit_bars = ActionUnitBars()
        self.method_combo_box = QComboBox()
        self.max_faces_spin_box = _DigitSpinBox()
        self.smoothing_slider = QSlider(Qt.Orientation.Horizontal)
        self.layer_checkboxes = {layer.key: QCheckBox(layer.label) for layer in LAYERS}

        map_layout, bar_layout = QVBoxLayout(), QVBoxLayout()
        map_layout.addWidget(self.region_map)
        bar_layout.addWidget(self.action_unit_bars)
        group_layouts = {
            "Pose regions": map_layout,
            "Action units": bar_layout,
            "Tracking": self._build_tracking_form(),
            "Overlay": self._build_layer_grid(),
        }
        content = QWidget()
        content_layout = QVBoxLayout(content)
        content_layout.setSpacing(2)
        for title, layout in group_layouts.items():
            layout.setContentsMargins(6, 2, 6, 2)  # compact, so that a window of 800x600 needs no scrolling
            layout.setSpacing(1)
            group = QGroupBox(title)
            group.setLayout(layout)
            content_layout.addWidget(group)
        content_layout.addStretch()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedWidth(content.sizeHint().width() + self.verticalScrollBar().sizeHint().width())

    def show_faces(self, faces: list[Face], time_s: float) -> None:
        """Update the live charts with the `faces` of the frame at `time_s`."""
        self.region_map.show_faces(faces, time_s)
        self.action_unit_bars.show_faces(faces)

    def _build_tracking_form(self) -> QLayout:
        config = self._preferences.get_tracker_config()
        for method, label in _METHOD_LABELS.items():
            self.method_combo_box.addItem(label, method.value)
        self.method_combo_box.setCurrentText(_METHOD_LABELS[Method(config.method)])
        self.method_combo_box.setToolTip("Hybrid tracks with the forests, then refines with the cascade")
        self.method_combo_box.currentIndexChanged.connect(self._store_method)

        self.max_faces_spin_box.setRange(1, MAX_FACE_COUNT)
        self.max_faces_spin_box.setValue(config.max_faces)
        self.max_faces_spin_box.setToolTip("Maximum number of faces to track")
        self.max_faces_spin_box.valueChanged.connect(partial(self._preferences.set_value, preference_keys.MAX_FACES))

        self.smoothing_slider.setRange(0, round(MAX_SMOOTHING * _SMOOTHING_STEPS_PER_UNIT))
        self.smoothing_slider.setValue(round(config.smoothing * _SMOOTHING_STEPS_PER_UNIT))
        self.smoothing_slider.setToolTip("Reduces jitter. The leftmost position turns smoothing off")
        self.smoothing_slider.valueChanged.connect(self._store_smoothing)

        form = QFormLayout()
        form.addRow("Method", self.method_combo_box)
        form.addRow("Faces", self.max_faces_spin_box)
        form.addRow("Smoothing", self.smoothing_slider)
        return form

    def _build_layer_grid(self) -> QLayout:
        grid = QGridLayout()
        for index, layer in enumerate(LAYERS):
            checkbox, key = self.layer_checkboxes[layer.key], preference_keys.SHOW_LAYER[layer.key]
            checkbox.setToolTip(layer.tooltip)
            checkbox.setChecked(self._preferences.get_value(key))
            checkbox.toggled.connect(partial(self._preferences.set_value, key))
            row, column = divmod(index, _LAYER_COLUMN_COUNT)
            grid.addWidget(checkbox, row, column)
        return grid

    def _store_method(self, index: int) -> None:
        self._preferences.set_value(preference_keys.METHOD, self.method_combo_box.itemData(index))

    def _store_smoothing(self, step_count: int) -> None:
        self._preferences.set_value(preference_keys.SMOOTHING, step_count / _SMOOTHING_STEPS_PER_UNIT)

"""The display options: mirroring, overlay layers and the visibility of the panels."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preference_keys import PreferenceKey
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.state.session import Session
from mvface.app.gui.widgets.actions import bind_to_preference, create_action
from mvface.app.gui.widgets.settings_panel import SettingsPanel
from mvface.app.gui.widgets.video_view import VideoView


class DisplayController(QObject):
    """Owns the View menu's actions, and applies the display `preferences` to `video_view` and `settings_panel`."""

    def __init__(
        self, window: QWidget, video_view: VideoView, settings_panel: SettingsPanel, preferences: Preferences
    ) -> None:
        super().__init__(window)
        self._video_view = video_view
        self._settings_panel = settings_panel
        self._preferences = preferences
        self._mirror_key = preference_keys.MIRROR_OTHER_SOURCES
        self.mirror_action = create_action(
            window, "&Mirror", "M", "Flip the view. Saved files are not affected", self._store_mirror_state, "mirror"
        )
        self.mirror_action.setCheckable(True)
        self.side_panel_action = create_action(window, "Side &panel", "F9", callback=self._store_side_panel_state)
        self.side_panel_action.setCheckable(True)
        self.driver_action = create_action(window, "&Driver", "D", "Detect distraction and drowsiness", icon="driver")
        bind_to_preference(self.driver_action, preferences, preference_keys.SHOW_DRIVER_VIEW)
        preferences.changed.connect(self._apply_preferences)
        self._apply_preferences()

    def set_session(self, session: Session) -> None:
        """Apply the mirror setting for the source of `session`. Cameras and other sources have separate settings."""
        is_camera = session.camera_index is not None
        self._mirror_key = preference_keys.MIRROR_CAMERAS if is_camera else preference_keys.MIRROR_OTHER_SOURCES
        self._apply_preferences()

    def _store_mirror_state(self) -> None:
        self._preferences.set_value(self._mirror_key, self.mirror_action.isChecked())

    def _store_side_panel_state(self) -> None:
        self._preferences.set_value(self._get_side_panel_key(), self.side_panel_action.isChecked())

    def _get_side_panel_key(self) -> PreferenceKey[bool]:
        if self._preferences.get_value(preference_keys.SHOW_DRIVER_VIEW):
            return preference_keys.SHOW_SIDE_PANEL_IN_DRIVER_VIEW
        return preference_keys.SHOW_SIDE_PANEL

    def _apply_preferences(self) -> None:
        preferences, panel = self._preferences, self._settings_panel
        is_mirrored = preferences.get_value(self._mirror_key)
        self.mirror_action.setChecked(is_mirrored)
        self._video_view.set_display_options(preferences.get_layers(), is_mirrored)
        panel.region_map.set_mirrored(is_mirrored)
        self.side_panel_action.setChecked(preferences.get_value(self._get_side_panel_key()))
        panel.setVisible(self.side_panel_action.isChecked())
        panel.max_faces_spin_box.setEnabled(not preferences.get_value(preference_keys.SHOW_DRIVER_VIEW))

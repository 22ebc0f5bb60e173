"""The main window: connects the widgets to the controllers, and displays the current session."""

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
from PySide6.QtCore import QByteArray, QEvent, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QGridLayout, QMainWindow, QStackedWidget, QWidget

from mvface.app.gui.controllers.display import DisplayController
from mvface.app.gui.controllers.driver import DriverController
from mvface.app.gui.controllers.export import ExportController
from mvface.app.gui.controllers.full_screen import FullScreenController
from mvface.app.gui.controllers.recording import RecordingController
from mvface.app.gui.controllers.source_selection import SourceSelectionController
from mvface.app.gui.controllers.tracking import TrackingController
from mvface.app.gui.menus import build_menus
from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import Preferences
from mvface.app.gui.state.session import Session
from mvface.app.gui.widgets.actions import refresh_icons
from mvface.app.gui.widgets.notifications import Banner, PlaceholderPage, format_error
from mvface.app.gui.widgets.playback_toolbar import PlaybackToolbar
from mvface.app.gui.widgets.settings_panel import SettingsPanel
from mvface.app.gui.widgets.status_bar import StatusBar
from mvface.app.gui.widgets.video_view import VideoView
from mvface.driver.result import get_driver_state
from mvface.driver.settings import DriverSettings

if TYPE_CHECKING:
    from mvface.app.gui.driver.panel import DriverPanel

_REFRESH_INTERVAL_MS = 250
_NO_CAMERA_MESSAGE = "No camera was found.\nOpen a video or an image, drop one here, or play the demo."


class MainWindow(QMainWindow):
    """The application's window. None selects the bundled models, or the default thresholds."""

    def __init__(self, model_directory: Path | None = None, driver_settings: DriverSettings | None = None) -> None:
        super().__init__()
        cv2.setNumThreads(1)  # OpenCV's thread pool busy-waits after each call, which costs more than it saves
        self.preferences = preferences = Preferences()
        self.video_view = VideoView()
        self.banner = Banner()
        self.status_bar = StatusBar()
        self.settings_panel = SettingsPanel(preferences)
        self.playback_toolbar = PlaybackToolbar(preferences)
        self.sources = SourceSelectionController(self, preferences)
        self.placeholder = PlaceholderPage([self.sources.open_file_action, self.sources.demo_action])
        self.full_screen = FullScreenController(self, self.banner)
        self._driver_panel: DriverPanel | None = None
        self._build_layout()  # first, because the display controller would show a parentless panel as a window

        self.display = DisplayController(self, self.video_view, self.settings_panel, preferences)
        self.driver = DriverController(self, self.banner, driver_settings)
        self.tracking = TrackingController(self.video_view, preferences, model_directory, self.driver)
        self.recording = RecordingController(self, self.video_view, self.banner, preferences)
        self.export = ExportController(self, self.banner, preferences, self.playback_toolbar)
        build_menus(self, self.sources, self.playback_toolbar, self.recording, self.export, self.display)
        self._connect_signals()

        self._refresh_timer = QTimer(self, interval=_REFRESH_INTERVAL_MS)
        self._refresh_timer.timeout.connect(self._refresh_controls)
        self._refresh_timer.start()
        self._set_driver_panel_visible(self.display.driver_action.isChecked())
        self._refresh_controls()

    @property
    def driver_panel(self) -> DriverPanel:
        """The driver view's panel. It is created on first use, because importing pyqtgraph would slow startup."""
        if self._driver_panel is None:
            from mvface.app.gui.driver.panel import DriverPanel

            self._driver_panel = DriverPanel(self.driver, self.preferences)
            self._driver_panel.seek_requested.connect(self.playback_toolbar.seek)
            self._grid.addWidget(self.full_screen.create_container(self._driver_panel), 3, 0, 1, 2)
        return self._driver_panel

    def open_source(self, source_name: str) -> None:
        """Track `source_name`: a camera index, a path, a URL or "demo"."""
        self.tracking.open_source(source_name)

    def open_default_camera(self) -> None:
        """Open the last camera used, or the first one. If there is no camera, offer other sources."""
        if camera := self.sources.find_default_camera():
            self.open_source(str(camera.device_index))
        else:
            self.placeholder.show_message(_NO_CAMERA_MESSAGE, is_busy=False)

    def _build_layout(self) -> None:
        self._pages = QStackedWidget()
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self.video_view)
        self.setCentralWidget(QWidget())
        self._grid = grid = QGridLayout(self.centralWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(self.banner, 0, 0, 1, 2)
        grid.addWidget(self._pages, 1, 0)
        grid.addWidget(self.full_screen.create_container(self.playback_toolbar), 2, 0)
        grid.addWidget(self.full_screen.create_container(self.settings_panel), 1, 1, 2, 1)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 1)
        self.setStatusBar(self.status_bar)
        self.setWindowTitle("mvface")
        self.setWindowIcon(QIcon(str(files("mvface.assets") / "icon.svg")))
        self.setAcceptDrops(True)
        self.resize(1100, 700)
        self.restoreGeometry(QByteArray.fromHex(self.preferences.get_value(preference_keys.WINDOW_GEOMETRY).encode()))
        self.video_view.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # a click takes keyboard focus from the settings

    def _connect_signals(self) -> None:
        self.sources.source_selected.connect(self.open_source)
        self.sources.driver_demo_action.triggered.connect(lambda: self.display.driver_action.setChecked(True))
        self.video_view.frame_painted.connect(self.status_bar.add_latency)
        self.display.driver_action.toggled.connect(self._set_driver_panel_visible)
        self.tracking.session_opened.connect(self._attach_session)
        self.video_view.image_clicked.connect(self.driver.select_driver_at)
        self.tracking.state_changed.connect(self.driver.update_analysis)
        self.tracking.state_changed.connect(self._show_session_state)
        self.tracking.result_ready.connect(self._show_latest_result)

    def _attach_session(self, session: Session) -> None:
        self.recording.set_session(session)
        self.display.set_session(session)
        self.sources.camera_index = session.camera_index
        self.setWindowTitle(f"mvface: {session.title}")
        self.banner.hide()
        self.status_bar.clear_statistics()
        self.video_view.show_result(None)
        self.settings_panel.show_faces([], 0)

    def _set_driver_panel_visible(self, is_visible: bool) -> None:
        if is_visible or self._driver_panel:
            self.driver_panel.setVisible(is_visible)

    def _show_session_state(self) -> None:
        session = self.tracking.session
        if session is None:
            return
        state = session.state
        error_text = format_error(state.error_message) if state.error_message else ""
        self.playback_toolbar.set_playback(state.playback)
        if state.startup_message:
            self.placeholder.show_message(error_text or state.startup_message, is_busy=not error_text)
            self._pages.setCurrentWidget(self.placeholder)
        else:
            if self._pages.currentWidget() is not self.video_view:
                self._pages.setCurrentWidget(self.video_view)
                self.video_view.setFocus()
                self.sources.save_to_history(session.source_name)
            if error_text:
                self.banner.show_error(error_text)
        self._show_latest_result()
        self._refresh_controls()

    def _show_latest_result(self) -> None:
        session = self.tracking.session
        result = session.take_latest_result() if session else None
        if result and result is not self.video_view.result:
            self.video_view.show_result(result)
            self.settings_panel.show_faces(result.faces, result.time_s)
            self.playback_toolbar.set_time(result.time_s)
            self.status_bar.add_result(result)
            if self._driver_panel:
                self._driver_panel.show_state(get_driver_state(result))

    def _refresh_controls(self) -> None:
        session = self.tracking.session
        if session and session.state.driver_analysis:
            session.update_paused_result()
            self._show_latest_result()
            self.driver_panel.refresh()
        self.status_bar.refresh(session, self.video_view.result)
        self.playback_toolbar.refresh()
        self.recording.refresh()
        self.export.set_session(session)
        self.banner.set_source_warning(session.state.warning_message if session else "")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        url = event.mimeData().urls()[0]
        self.open_source(url.toLocalFile() or url.toString())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            refresh_icons(self)
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._refresh_timer.stop()
        self.tracking.close_session()
        self.recording.finish_recordings()
        self.export.cancel_export()
        geometry = bytes(self.saveGeometry().toHex().data()).decode()
        self.preferences.set_value(preference_keys.WINDOW_GEOMETRY, geometry)
        super().closeEvent(event)

"""Arranges the controllers' actions in the menu bar and the toolbar."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMainWindow, QMessageBox, QToolButton

import mvface
from mvface.app.gui.controllers.display import DisplayController
from mvface.app.gui.controllers.export import ExportController
from mvface.app.gui.controllers.recording import RecordingController
from mvface.app.gui.controllers.source_selection import SourceSelectionController
from mvface.app.gui.widgets.actions import create_action
from mvface.app.gui.widgets.playback_toolbar import PlaybackToolbar

_ABOUT_TEXT = """\
mvface {version} tracks 68 facial landmarks, from frontal to profile views. Images never leave this computer.

The code is under the MIT license. The bundled models, like their training data, are for non-commercial research."""


def build_menus(
    window: QMainWindow,
    sources: SourceSelectionController,
    playback_toolbar: PlaybackToolbar,
    recording: RecordingController,
    export: ExportController,
    display: DisplayController,
) -> None:
    """Populate the menu bar and the toolbar of `window` with the actions of the other arguments."""

    def toggle_full_screen() -> None:
        window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def show_about_dialog() -> None:
        QMessageBox.about(window, "About mvface", _ABOUT_TEXT.format(version=mvface.__version__))

    menu_bar = window.menuBar()
    source_menu = menu_bar.addMenu("&Source")
    source_menu.addMenu(sources.camera_menu)
    source_menu.addActions([sources.open_file_action, sources.open_stream_action, sources.demo_action])
    source_menu.addAction(sources.driver_demo_action)
    source_menu.addMenu(sources.recent_menu)
    source_menu.addSeparator()
    source_menu.addAction(create_action(window, "&Quit", "Ctrl+Q", callback=window.close))

    menu_bar.addMenu("&Playback").addActions(playback_toolbar.menu_actions)

    record_menu = menu_bar.addMenu("&Record")
    record_menu.addActions([recording.record_action, recording.snapshot_action, export.export_action])
    record_menu.addSeparator()
    record_menu.addActions([recording.microphone_action, recording.overlay_action])

    view_menu = menu_bar.addMenu("&View")
    view_menu.addActions([display.driver_action, display.mirror_action, display.side_panel_action])
    view_menu.addAction(create_action(window, "&Full screen", "F11", callback=toggle_full_screen))

    menu_bar.addMenu("&Help").addAction(create_action(window, "&About mvface", callback=show_about_dialog))

    toolbar = window.addToolBar("Tools")
    toolbar.setMovable(False)
    toolbar.toggleViewAction().setVisible(False)
    toolbar.setIconSize(QSize(20, 20))
    toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    toolbar.addActions([sources.camera_menu.menuAction(), sources.open_file_action, sources.open_stream_action])
    toolbar.addSeparator()
    toolbar.addActions([recording.record_action, recording.microphone_action])
    toolbar.addActions([recording.snapshot_action, export.export_action])
    toolbar.addSeparator()
    toolbar.addAction(display.driver_action)
    camera_button = toolbar.widgetForAction(sources.camera_menu.menuAction())
    assert isinstance(camera_button, QToolButton)
    camera_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)

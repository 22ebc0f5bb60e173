"""Full-screen mode, which shows only the image and its overlay."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QToolBar, QVBoxLayout, QWidget

from mvface.app.gui.widgets.actions import create_action
from mvface.app.gui.widgets.notifications import Banner


class FullScreenController(QObject):
    """Hides the bars and the panels of `window` while it is in full screen."""

    def __init__(self, window: QMainWindow, banner: Banner) -> None:
        super().__init__(window)
        self._window = window
        self._banner = banner
        self._containers: list[QWidget] = []
        self._exit_action = create_action(window, "Exit full screen", "Esc", callback=self._exit_full_screen)
        self._exit_action.setEnabled(False)
        window.installEventFilter(self)

    def create_container(self, panel: QWidget) -> QWidget:
        """Return a parent for `panel` that is hidden in full screen, so that `panel` keeps its own visibility."""
        container = QWidget(self._window)
        layout = QVBoxLayout(container)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(panel)
        container.setVisible(not self._window.isFullScreen())
        self._containers.append(container)
        return container

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.WindowStateChange, QEvent.Type.Show):  # a window can start in full screen
            self._apply_window_state()
        return False

    def _apply_window_state(self) -> None:
        window, is_full_screen = self._window, self._window.isFullScreen()
        self._exit_action.setEnabled(is_full_screen)
        self._banner.set_errors_only(is_full_screen)  # a failed recording must not go unnoticed
        # The shortcuts of a hidden menu bar are inactive, unless the window also has their actions.
        window.addActions([action for action in window.findChildren(QAction) if not action.shortcut().isEmpty()])
        toolbars = window.findChildren(QToolBar, options=Qt.FindChildOption.FindDirectChildrenOnly)
        for widget in (window.menuBar(), window.statusBar(), *toolbars, *self._containers):
            widget.setVisible(not is_full_screen)

    def _exit_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() & ~Qt.WindowState.WindowFullScreen)

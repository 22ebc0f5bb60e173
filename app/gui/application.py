"""Starts the Qt application, and diagnoses startup failures. By default Qt aborts, often naming the wrong library."""

import ctypes
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mvface.app.runtime.cancellation import list_termination_signals
from mvface.driver.settings import DriverSettings
from mvface.errors import MvfaceError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_INSTALL_HINT = (
    "On Debian or Ubuntu, run:\n  sudo apt install "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0 libegl1 libgl1"
)
_MISSING_QT_MESSAGE = (
    "the GUI requires Qt, which is not installed; mvface track works without it. In the mvface directory, run:\n"
    "  pip install '.[gui]'"
)
_SIGNAL_POLL_INTERVAL_MS = 250


def run_gui(source: str | None, model_directory: Path | None, driver_settings: DriverSettings | None) -> int:
    """Show `source`, or the default camera, until the window closes, and return the exit status."""
    application = _create_application()
    from PySide6.QtCore import QTimer

    from mvface.app.gui.main_window import MainWindow

    window = MainWindow(model_directory, driver_settings)
    window.show()
    if source is None:
        window.open_default_camera()
    else:
        window.open_source(source)
    for signal_number in list_termination_signals():  # closing the window finalizes any recording
        signal.signal(signal_number, lambda *_: QTimer.singleShot(0, window.close))
    poll_timer = QTimer(interval=_SIGNAL_POLL_INTERVAL_MS)  # signal handlers run only while Python code is executing
    poll_timer.timeout.connect(lambda: None)
    poll_timer.start()
    return application.exec()


def _create_application() -> QApplication:
    try:
        _import_opencv_without_qt_settings()
        from PySide6.QtCore import QLibraryInfo, QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and (error.name or "").startswith("PySide6"):
            raise MvfaceError(_MISSING_QT_MESSAGE) from error
        raise MvfaceError(_format_missing_library(error)) from error

    def exit_on_fatal_message(message_type: QtMsgType, _: object, message: str) -> None:
        if message_type == QtMsgType.QtFatalMsg:
            plugin_directory = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
            print(f"mvface: {_diagnose_startup_failure(plugin_directory, message)}", file=sys.stderr, flush=True)
            os._exit(1)  # Qt aborts as soon as the handler returns

    qInstallMessageHandler(exit_on_fatal_message)
    application = QApplication(["mvface"])
    qInstallMessageHandler(None)
    application.setApplicationName("mvface")
    application.setStyle("Fusion")  # the only style that follows the light or dark theme on every platform
    return application


def _import_opencv_without_qt_settings() -> None:
    """Import OpenCV, and undo the variables with which its Linux wheel points every Qt program to its own Qt 5."""
    original_values = {name: os.environ.get(name) for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR")}
    importlib.import_module("cv2")
    for name, value in original_values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _diagnose_startup_failure(plugin_directory: Path, qt_message: str) -> str:
    if sys.platform != "linux":
        return qt_message
    if os.environ.get("DISPLAY"):
        try:
            ctypes.CDLL(str(plugin_directory / "platforms" / "libqxcb.so"))
        except OSError as error:
            return _format_missing_library(error)
    return (
        "no display is available. Run mvface in a desktop session, or track without the GUI:\n"
        "  mvface track demo --video out.mp4 --csv out.csv"
    )


def _format_missing_library(error: Exception) -> str:
    return f"the GUI requires a missing system library ({error}). {_INSTALL_HINT}"

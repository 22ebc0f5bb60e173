"""Plays a 720p, 30 fps clip in the main window, and measures dropped frames, latency and CPU load."""

import statistics
import time
from pathlib import Path

from clips import write_resized_video
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication
from table import Measurement

from mvface.app.gui.main_window import MainWindow

_PLAYING_S, _PAUSED_S = 15, 3


def run_event_loop(duration_s: float) -> None:
    """Process Qt events for `duration_s`."""
    event_loop = QEventLoop()
    QTimer.singleShot(round(1000 * duration_s), event_loop.quit)
    event_loop.exec()


def measure_cpu_percent(duration_s: float) -> float:
    """Run the event loop for `duration_s`, and return the CPU time of all threads as a percentage of one core."""
    start_s = time.process_time()
    run_event_loop(duration_s)
    return 100 * (time.process_time() - start_s) / duration_s


def benchmark_window(face_clip: Path, work_directory: Path) -> list[Measurement]:
    """Return a row for the main view and one for the driver view. `work_directory` receives the resized `face_clip`."""
    application = QApplication(["mvface", "-style", "Fusion"])
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(work_directory))
    clip_path = write_resized_video(str(face_clip), (1280, 720), work_directory / "window.mp4")
    measurements = [_benchmark_view(clip_path, has_driver_view) for has_driver_view in (False, True)]
    application.shutdown()
    return measurements


def _benchmark_view(clip_path: Path, has_driver_view: bool) -> Measurement:
    window = MainWindow()
    window.playback_toolbar.loop_action.setChecked(True)
    window.display.driver_action.setChecked(has_driver_view)
    window.show()
    window.open_source(str(clip_path))
    while window.video_view.result is None or (has_driver_view and not window.driver.analysis.is_ready_to_save):
        run_event_loop(0.5)
    latencies_s: list[float] = []
    window.video_view.frame_painted.connect(latencies_s.append)
    session = window.tracking.session
    initial_dropped_count = session.dropped_count
    playing_percent = measure_cpu_percent(_PLAYING_S)
    dropped_count = session.dropped_count - initial_dropped_count
    window.playback_toolbar.play_action.trigger()
    run_event_loop(0.5)
    paused_percent = measure_cpu_percent(_PAUSED_S)
    window.close()
    return Measurement(
        "GUI, driver view" if has_driver_view else "GUI",
        f"720p at 30 fps, in a {window.width()}x{window.height()} window",
        f"{playing_percent:.0f}% of a core, {paused_percent:.1f}% paused; {dropped_count} frames dropped; "
        f"median latency {1000 * statistics.median(latencies_s):.0f} ms",
    )

import os
import sys

import pytest
from support import run_command

from mvface.app.gui import application


@pytest.mark.skipif(sys.platform != "linux", reason="other platforms always have a display")
def test_gui_without_display_suggests_the_track_command():
    display_variables = {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE"}
    result = run_command(env={name: value for name, value in os.environ.items() if name not in display_variables})
    assert result.returncode == 1
    assert result.stderr.startswith("mvface: no display is available") and "mvface track demo" in result.stderr


def test_opencv_does_not_redirect_qt_to_its_own_plugins(tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text(
        'import os\nos.environ.update(QT_QPA_PLATFORM_PLUGIN_PATH="cv2/qt/plugins", QT_QPA_FONTDIR="cv2/qt/fonts")'
    )
    monkeypatch.delitem(sys.modules, "cv2")  # the test support module has imported it
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("QT_QPA_PLATFORM_PLUGIN_PATH", raising=False)
    monkeypatch.setenv("QT_QPA_FONTDIR", "fonts")
    application._import_opencv_without_qt_settings()
    assert "QT_QPA_PLATFORM_PLUGIN_PATH" not in os.environ and os.environ["QT_QPA_FONTDIR"] == "fonts"

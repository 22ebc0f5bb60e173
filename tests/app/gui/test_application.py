import os
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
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


def test_gui_without_qt_names_the_extra(run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "PySide6.QtCore", None)
    result = run_cli()
    assert result.returncode == 1 and "pip install '.[gui]'" in result.stderr


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_only_linux_installs_without_qt_by_default(platform):
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text(encoding="utf-8"))
    (qt,) = (Requirement(text) for text in project["project"]["dependencies"] if text.startswith("PySide6"))
    assert qt.marker.evaluate({"sys_platform": platform}) == (platform != "linux")
    assert "gui" in project["tool"]["uv"]["default-groups"]

import shutil
from pathlib import Path

from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import Preferences


def test_url_with_credentials_is_not_stored(qapp, settings_path):
    preferences = Preferences()
    for suffix in ("?email=a@b.c&api_key=SECRET", ";token=SECRET", "&loginpas=SECRET", "/auth=SECRET", "#SECRET"):
        preferences.add_recent_source(f"http://cam{suffix}")
    for url in ("http://me:SECRET@cam", "rtmp://cam/app/KEY", "udp://cam:5000"):
        preferences.add_recent_source(url)
    assert preferences.get_value(preference_keys.RECENT_SOURCES) == ["udp://cam:5000"]


def test_stream_key_that_an_older_version_stored_is_not_shown(settings_path, create_window):
    shutil.copy(Path(__file__).with_name("format_2.ini"), settings_path)
    menu = create_window().sources.recent_menu
    menu.aboutToShow.emit()
    assert [action.text() for action in menu.actions() if "://" in action.text()] == ["rtmp://live.example.com"]

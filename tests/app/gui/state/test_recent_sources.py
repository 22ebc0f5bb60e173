from mvface.app.gui.state import preference_keys
from mvface.app.gui.state.preferences import Preferences


def test_url_with_credentials_is_not_stored(qapp, settings_path):
    preferences = Preferences()
    for suffix in ("?email=a@b.c&api_key=SECRET", ";token=SECRET", "&loginpas=SECRET", "/auth=SECRET", "#SECRET"):
        preferences.add_recent_source(f"http://cam{suffix}")
    for url in ("http://me:SECRET@cam", "rtmp://cam/app/KEY", "udp://cam:5000"):
        preferences.add_recent_source(url)
    assert preferences.get_value(preference_keys.RECENT_SOURCES) == ["udp://cam:5000"]

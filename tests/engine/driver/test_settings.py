import tomllib
from pathlib import Path

import pytest

import mvface


@pytest.mark.parametrize(("name", "field_count"), [("format_1.toml", 27), ("format_2.toml", 33)])
def test_stored_settings_file_sets_each_field_or_warns_about_it(name, field_count, caplog):
    path = Path(__file__).with_name(name)
    expected = tomllib.loads(path.read_text())
    settings, defaults = mvface.DriverSettings.from_toml(path), mvface.DriverSettings()
    assert len(expected) == field_count
    has_retired_key = expected.pop("eyes_only_side_deg", None) is not None
    assert ("eyes_only_side_deg in " in caplog.text and "no longer has an effect" in caplog.text) == has_retired_key
    for key, value in expected.items():
        assert getattr(settings, key) == value != getattr(defaults, key)


@pytest.mark.parametrize("text", ["sleep_s = 4\n", "\ufeff# été\r\nsleep_s = 4.0 \r\n\r\n"])
def test_from_toml_accepts_a_bom_and_any_line_endings(tmp_path, text):
    (tmp_path / "car.toml").write_bytes(text.encode())
    assert mvface.DriverSettings.from_toml(tmp_path / "car.toml") == mvface.DriverSettings(sleep_s=4)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("sleep = 4", "did you mean sleep_s"),
        ("sleep_s = '4'", "sleep_s must be a positive number"),
        ("sleep_s = nan", "sleep_s must be a positive number"),
        ("drowsy_perclos = 15", r"drowsy_perclos must be in the range \(0, 1\)"),
        ("shut_below = 0.5", "must not exceed open_again_above"),
        ("sleep_s 4", "line 1"),
    ],
)
def test_from_toml_names_the_file_and_the_invalid_setting(tmp_path, text, expected_message):
    (tmp_path / "car.toml").write_text(text)
    with pytest.raises(mvface.SettingsError, match=f"car.toml.*{expected_message}"):
        mvface.DriverSettings.from_toml(tmp_path / "car.toml")

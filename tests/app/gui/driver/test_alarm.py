from mvface.app.gui.driver import alarm


def test_missing_audio_backend_is_reported(qtbot, monkeypatch):
    monkeypatch.setattr(alarm, "AUDIO_BACKEND_NAMES", ["AAUDIO"])  # only Android has it
    player = alarm.Alarm()
    with qtbot.waitSignal(player.playback_failed):
        player.play()

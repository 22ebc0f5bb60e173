from unittest.mock import Mock

import numpy as np
import pytest
from support import read_csv

from mvface.app.gui.state.recorder import AsyncRecorder
from mvface.outputs.config import OutputConfig
from mvface.result import Result
from mvface.sources.playback import Playback

IMAGE = np.zeros((16, 16, 3), np.uint8)


@pytest.mark.parametrize(
    ("index", "time_s", "captured_s", "is_paused", "expected_s"),
    [
        (150, 5, 6, True, 1 / 30),
        (150, 5, 5, False, 1 / 30),
        (15, 0.5, 6, True, 1 / 30),
        (3, 0.1, 0.1, False, 0.1),
        (1, 2, 8, False, 2),
    ],
    ids=["seek while paused", "seek and resume", "short seek", "dropped frames", "long frame and pause"],
)
def test_seek_lasts_one_frame_and_other_intervals_are_kept(tmp_path, index, time_s, captured_s, is_paused, expected_s):
    playback = Playback(Mock(rate_hz=30, start_s=0, duration_s=9, color_tags=None))
    playback.set_paused(is_paused)
    recorder = AsyncRecorder(
        OutputConfig({"video": tmp_path / "a.mp4", "csv": tmp_path / "a.csv"}, None, copies_audio=False),
        playback,
        Mock(),
    )
    recorder.add_result(Result(0, 0, IMAGE, [], 0, 0))
    recorder.add_result(Result(index, time_s, IMAGE, [], captured_s, 0))
    recorder.request_finish()
    recorder.wait_until_finished()
    assert float(read_csv(tmp_path / "a.csv")[1]["timestamp"]) == pytest.approx(expected_s, abs=1e-6)

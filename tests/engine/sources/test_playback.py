import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from support import wait_until, write_clip

from mvface.sources.playback import Playback
from mvface.sources.video.source import VideoSource

FRAME_COUNT = 6


@pytest.fixture
def video(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", [np.zeros((48, 64, 3), np.uint8)] * FRAME_COUNT)
    with closing(VideoSource(path)) as source:
        yield source


def test_playback_delivers_every_frame_and_none_early(video):
    start_s = time.perf_counter()
    arrivals = [(frame, time.perf_counter() - start_s) for frame in Playback(video).read_frames()]
    assert [frame.index for frame, _ in arrivals] == list(range(FRAME_COUNT))
    assert all(elapsed_s >= frame.time_s for frame, elapsed_s in arrivals)


def test_paused_playback_delivers_one_frame_per_step_or_seek(video):
    playback = Playback(video)
    frames = playback.read_frames()
    playback.set_paused(True)
    assert next(frames).index == 0
    playback.step()
    assert next(frames).index == 1
    playback.seek(4.5 / 30)
    assert next(frames).index == 4
    playback.seek(-1)
    assert next(frames).index == 0 and playback.is_paused
    playback.interrupt()
    assert list(frames) == []


def test_looping_playback_restarts(video):
    playback = Playback(video)
    playback.is_looping = True
    indices = [frame.index for frame in itertools.islice(playback.read_frames(), FRAME_COUNT + 2)]
    assert indices == [*range(FRAME_COUNT), 0, 1]


def test_playback_waits_at_the_end_and_restarts_on_resume(video):
    playback = Playback(video, waits_at_end=True)
    with ThreadPoolExecutor(1) as pool:
        frames = pool.submit(list, itertools.islice(playback.read_frames(), FRAME_COUNT + 1))
        try:
            wait_until(lambda: playback.is_paused)
            assert not frames.done()
            playback.set_paused(False)
            assert frames.result(timeout=60)[-1].index == 0
        finally:
            playback.interrupt()


def test_playback_exposes_the_current_metadata_of_its_source(video):
    playback = Playback(video)
    next(playback.read_frames())
    video.decode_error = "clip.mp4 is truncated"
    for attribute in ("name", "rate_hz", "duration_s", "color_tags", "audio_track", "decode_error", "warning_message"):
        assert getattr(playback, attribute) == getattr(video, attribute)
    assert playback.warning_message == "clip.mp4 is truncated"
    assert playback.is_live and not video.is_live

import pickle
from contextlib import closing

import numpy as np
import pytest
from support import write_clip

from mvface.sources.video.source import VideoSource


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.mkv", "mpeg4")])
@pytest.mark.parametrize(("start_s", "expected_index"), [(1.01, 30), (0, 0), (0.499, 14), (99, 59)])
def test_seek_starts_at_the_displayed_frame(tmp_path, name, codec, start_s, expected_index):
    path = write_clip(tmp_path / name, [np.full((48, 64, 3), 4 * i, np.uint8) for i in range(60)], codec=codec)
    with closing(VideoSource(path)) as source:
        all_frames = list(source.read_frames())
        remaining_frames = list(source.read_frames_from(start_s))
    assert [frame.index for frame in remaining_frames] == list(range(expected_index, 60))
    assert np.array_equal(remaining_frames[0].image, all_frames[expected_index].image)


def test_frame_exposes_its_luma_and_is_picklable(tmp_path, portrait):
    with closing(VideoSource(write_clip(tmp_path / "a.mp4", [portrait[:, :630]]))) as source:
        (frame,) = source.read_frames()
    assert np.abs((frame.tracking_image - 16.0) * 255 / 219 - frame.image @ (0.114, 0.587, 0.299)).mean() < 2
    assert np.array_equal(pickle.loads(pickle.dumps(frame)).image, frame.image)


def test_decode_error_persists_after_a_seek(tmp_path, demo_images):
    path = write_clip(tmp_path / "a.mkv", demo_images[:60])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with closing(VideoSource(path)) as source:
        assert list(source.read_frames()) and "truncated" in (decode_error := source.decode_error)
        assert list(source.read_frames_from(0.1)) and source.decode_error == decode_error

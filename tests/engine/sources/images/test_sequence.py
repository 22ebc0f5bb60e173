import cv2
import numpy as np
import pytest
from PIL import Image
from support import write_clip

import mvface
from mvface.imaging.resize import letterbox_image
from mvface.sources.config import SourceConfig
from mvface.sources.factory import open_source


def save_frames(path, gray_levels, **options):
    first, *others = (Image.new("RGB", (32, 24), (level,) * 3) for level in gray_levels)
    first.save(path, save_all=bool(others), append_images=others, **options)
    return path


def get_gray_levels(frames):
    return [round(frame.image.mean(), -1) for frame in frames]


def assert_equals_fit(result, image, face_count):
    expected_faces = mvface.fit(image, focal_px=500)
    assert np.array_equal(result.image, image) and len(result.faces) == face_count
    for face, expected in zip(result.faces, expected_faces, strict=True):
        assert (face.id, face.position_mm) == (expected.id, expected.position_mm)
        assert np.array_equal(face.landmarks, expected.landmarks)


@pytest.fixture(scope="module")
def two_faces(portrait):
    return np.hstack([letterbox_image(portrait, (200, 240)), portrait[::2, ::2]])


@pytest.mark.parametrize("name", ["a.png", "no suffix", "a.png_large"])
def test_still_image_gives_the_result_of_fit(tmp_path, two_faces, name):
    (path := tmp_path / name).write_bytes(cv2.imencode(".png", two_faces)[1])
    (result,) = mvface.track(path, max_faces=1, focal_px=500, realtime=True)
    assert_equals_fit(result, two_faces, 2)
    assert result.file == path


def test_images_of_different_sizes_give_the_results_of_fit(tmp_path, portrait, two_faces):
    paths = [tmp_path / "1.png", tmp_path / "2.jpg"]
    cv2.imwrite(paths[0], portrait[::2, ::2])
    cv2.imwrite(paths[1], two_faces)
    results = list(mvface.track(tmp_path, focal_px=500))
    assert [result.file for result in results] == paths
    for result, face_count in zip(results, (1, 2), strict=True):
        assert_equals_fit(result, cv2.imread(result.file), face_count)


def test_images_of_one_size_are_tracked_unless_independent_is_set(tmp_path, two_faces):
    for index in range(2):
        cv2.imwrite(tmp_path / f"{index}.bmp", two_faces)
    assert [len(result.faces) for result in mvface.track(tmp_path)] == [1, 1]
    for result in mvface.track(tmp_path, independent=True, focal_px=500):
        assert_equals_fit(result, two_faces, 2)


def test_independent_applies_to_a_video(tmp_path, two_faces):
    (result,) = mvface.track(write_clip(tmp_path / "a.mp4", [two_faces]), independent=True, focal_px=500)
    assert_equals_fit(result, result.image, 2)
    assert result.file is None


@pytest.mark.parametrize(("suffix", "options"), [(".webp", {"lossless": True}), (".png", {}), (".avif", {})])
def test_animation_has_its_own_frame_times(tmp_path, suffix, options):
    path = save_frames(tmp_path / f"a{suffix}", [20, 60, 100, 140], duration=[40, 200, 60, 100], **options)
    source = open_source(path)
    frames = list(source.read_frames())
    assert get_gray_levels(frames) == [20, 60, 100, 140] and {frame.file for frame in frames} == {path}
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 0.24, 0.3])
    assert source.duration_s == pytest.approx(0.4) and not source.is_independent
    assert [frame.index for frame in source.read_frames_from(0.23)] == [1, 2, 3]
    assert [frame.index for frame in source.read_frames_from(9)] == [3]


def test_apng_fallback_image_is_not_a_frame(tmp_path):
    source = open_source(
        save_frames(tmp_path / "a.png", [20, 60, 100], default_image=True), SourceConfig(folder_rate_hz=10)
    )
    frames = list(source.read_frames())
    assert get_gray_levels(frames) == [60, 100] and [frame.time_s for frame in frames] == [0, 0.1]


def test_truncated_animation_sets_decode_error(tmp_path):
    path = save_frames(tmp_path / "a.png", [20, 60, 100], duration=100)
    path.write_bytes(path.read_bytes()[:-40])
    source = open_source(path)
    assert get_gray_levels(source.read_frames()) == [20, 60] and "is corrupt after" in source.decode_error


def test_tiff_pages_keep_their_own_sizes(tmp_path):
    Image.new("L", (32, 24)).save(tmp_path / "a.tif", save_all=True, append_images=[Image.new("RGB", (10, 50))])
    source = open_source(tmp_path / "a.tif")
    assert source.is_independent and [frame.size_px for frame in source.read_frames()] == [(32, 24), (10, 50)]


def test_mjpeg_stream_is_not_read_as_a_still_image(tmp_path, portrait):
    (tmp_path / "capture").write_bytes(cv2.imencode(".jpg", portrait[:64, :64])[1].tobytes() * 3)
    assert len(list(mvface.track(tmp_path / "capture"))) == 3


def test_directory_yields_every_frame_and_lists_what_it_skips(tmp_path):
    save_frames(tmp_path / "1.jfif", [10])
    save_frames(tmp_path / "2.tif", [20, 30, 40])
    save_frames(tmp_path / "3.jpg", [50, 250], format="MPO")
    save_frames(tmp_path / "4.webp", [60, 70], lossless=True)
    save_frames(tmp_path / "5.avif", [80])
    (tmp_path / "6.png").mkdir()
    (tmp_path / "notes.txt").touch()
    source = open_source(tmp_path, SourceConfig(folder_rate_hz=10))
    frames = list(source.read_frames())
    assert get_gray_levels(frames) == list(range(10, 90, 10))
    assert "".join(frame.file.stem for frame in frames) == "12223445"
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(8) / 10)
    assert source.skipped_paths == (tmp_path / "6.png", tmp_path / "notes.txt")
    assert not source.is_independent and not source.decode_error
    assert get_gray_levels(source.read_frames_from(0.2)) == list(range(30, 90, 10))


def test_unreadable_images_are_counted(tmp_path):
    save_frames(tmp_path / "2.png", [10])
    for name in ("1.png", "3.jpg"):
        (tmp_path / name).touch()
    source = open_source(tmp_path)
    assert [frame.index for frame in source.read_frames()] == [1]
    assert "1.png" in source.decode_error and "2 unreadable images" in source.decode_error

"""Measures how the library's time scales with frame size and face count, and times single-image fitting."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from clips import pad_and_resize
from peer import PeerProcess
from speed import save_rgb_frames
from table import Measurement

import mvface
from mvface.sources.base import Frame
from mvface.training.evaluation.protocols.latency import decode_frames, measure_update_times_ms

_VGA_SIZE_PX = 640, 480
_UHD_SIZE_PX = 3840, 2160
_PHOTO_SIZE_PX = 4000, 3000
_FRAME_COUNT = 60
_PHOTO_COUNT = 4


def benchmark_library(
    face_clip: Path, empty_clip: Path, peers: PeerProcess, work_directory: Path, repeat_count: int
) -> list[Measurement]:
    """Time `Tracker.update` and `fit` on inputs derived from two clips.

    The inputs are interleaved, so that drift in machine speed does not distort their ratios.

    Args:
        face_clip: A video of one face.
        empty_clip: A video with no face.
        peers: Runs MediaPipe.
        work_directory: Receives the frames for MediaPipe.
        repeat_count: Each timing is the best of twice this many runs, because the runs are short.

    Returns:
        Rows of the summary table.
    """
    all_frames = _decode_vga_frames(face_clip)
    vga_frames = all_frames[:_FRAME_COUNT]
    uhd_frames = _transform_frames(vga_frames, _pad_to_uhd)
    eight_face_frames = _transform_frames(vga_frames, lambda image: np.tile(image, (2, 4, 1)))
    empty_frames = _decode_vga_frames(empty_clip)
    still_frames = all_frames[:: max(len(all_frames) // _FRAME_COUNT, 1)]
    photos = _transform_frames(still_frames[:_PHOTO_COUNT], lambda image: pad_and_resize(image, _PHOTO_SIZE_PX))

    runs_ms = [
        (
            _measure_tracking_ms(vga_frames),
            _measure_tracking_ms(uhd_frames),
            _measure_tracking_ms(eight_face_frames, max_faces=8),
            _measure_tracking_ms(empty_frames, live=True),
        )
        for _ in range(2 * repeat_count)
    ]
    vga_ms, uhd_ms, eight_face_ms, empty_ms = np.min(runs_ms, axis=0)
    return [
        Measurement(
            "4K frame", "The 640x480 frames padded to 3840x2160", f"{uhd_ms / vga_ms:.2f} times the 640x480 time"
        ),
        Measurement("No face in view, live", "Mean frame time at 640x480", f"{empty_ms:.2f} ms"),
        Measurement(
            "Eight faces",
            "The 640x480 frames tiled 4x2, with `max_faces=8`",
            f"{eight_face_ms:.2f} ms: {eight_face_ms / vga_ms:.1f} times one face",
        ),
        *(_benchmark_fit(frames, peers, work_directory, repeat_count) for frames in (still_frames, photos)),
    ]


def _benchmark_fit(frames: list[Frame], peers: PeerProcess, work_directory: Path, repeat_count: int) -> Measurement:
    frames_path = save_rgb_frames(frames, work_directory)
    runs_ms = [(_measure_fit_ms(frames), _measure_mediapipe_fit_ms(peers, frames_path)) for _ in range(repeat_count)]
    fit_ms, mediapipe_ms = np.min(runs_ms, axis=0)
    return Measurement(
        "`fit` with detection, {}x{}".format(*frames[0].size_px),
        "Against MediaPipe's `static_image_mode`",
        f"{fit_ms:.1f} ms against {mediapipe_ms:.1f} ms: {mediapipe_ms / fit_ms:.2f} times its speed",
    )


def _transform_frames(frames: list[Frame], transform: Callable[[np.ndarray], np.ndarray]) -> list[Frame]:
    return [replace(frame, buffer=transform(frame.image)) for frame in frames]


def _decode_vga_frames(clip: Path) -> list[Frame]:
    return _transform_frames(decode_frames(clip), lambda image: pad_and_resize(image, _VGA_SIZE_PX))


def _pad_to_uhd(image: np.ndarray) -> np.ndarray:
    right_px, bottom_px = np.subtract(_UHD_SIZE_PX, _VGA_SIZE_PX)
    return np.pad(image, ((0, bottom_px), (0, right_px), (0, 0)))


def _measure_tracking_ms(frames: list[Frame], max_faces: int = 1, live: bool = False) -> float:
    """Exclude the first frame, which runs the detector on the whole image."""
    return measure_update_times_ms(mvface.Tracker(max_faces, live=live), frames)[1:].mean()


def _measure_fit_ms(frames: list[Frame]) -> float:
    start_time_s = time.perf_counter()
    for frame in frames:
        mvface.fit(frame.image)
    return 1000 * (time.perf_counter() - start_time_s) / len(frames)


def _measure_mediapipe_fit_ms(peers: PeerProcess, frames_path: str) -> float:
    peers.call("create_face_mesh", {"static_image_mode": True, "refine_landmarks": True})
    mean_time_ms, _ = peers.call("time_mediapipe", frames_path)
    return mean_time_ms

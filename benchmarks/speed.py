"""Times `Tracker.update` and the peers on the same frames and the same core, in interleaved runs."""

from pathlib import Path

import numpy as np
from peer import PeerProcess
from table import Measurement, print_table

import mvface
from mvface.sources.base import Frame
from mvface.training.evaluation.protocols.latency import decode_frames, measure_update_times_ms

_DLIB_FRAME_COUNT = 8
_HEADER = "Clip", "Size", "Frames with a face: mvface / MediaPipe", "ms: mvface", "MediaPipe", "dlib", "Ratio"


def save_rgb_frames(frames: list[Frame], directory: Path) -> str:
    """Save `frames` in `directory` as one RGB array for the peer process, and return the file's path."""
    path = directory / "frames.npy"
    np.save(path, [frame.image[..., ::-1] for frame in frames])
    return str(path)


def benchmark_clips(
    clips: list[Path], peers: PeerProcess, dlib_predictor: Path, work_directory: Path, repeat_count: int
) -> list[Measurement]:
    """Print the table of per-clip frame times.

    Args:
        clips: The videos to time.
        peers: Runs MediaPipe and dlib.
        dlib_predictor: dlib's 68-point shape predictor file.
        work_directory: Receives the frames for the peers.
        repeat_count: The timings of mvface and MediaPipe are the best of this many runs.

    Returns:
        Rows of the summary table, over the clips in which a face is tracked.
    """
    rows, speed_ratios, p99_times_ms = [], [], []
    for clip in clips:
        frames = decode_frames(clip)
        frames_path = save_rgb_frames(frames, work_directory)
        tracker = mvface.Tracker()
        has_face = np.array([bool(tracker.update(frame.image, frame.time_s)) for frame in frames])

        mvface_runs, mediapipe_runs = [], []
        for _ in range(repeat_count):
            mvface_runs.append(measure_update_times_ms(mvface.Tracker(), frames))
            peers.call("create_face_mesh", {"refine_landmarks": True})
            mediapipe_runs.append(peers.call("time_mediapipe", frames_path))
        times_ms = min(mvface_runs, key=np.mean)
        mediapipe_ms, mediapipe_face_frame_count = min(mediapipe_runs)
        dlib_ms, _ = peers.call("time_dlib", frames_path, str(dlib_predictor), _DLIB_FRAME_COUNT)

        speed_ratio = mediapipe_ms / times_ms.mean()
        width, height = frames[0].size_px
        rows.append(
            (
                clip.name,
                f"{width}x{height}",
                f"{has_face.sum()} / {mediapipe_face_frame_count} of {len(frames)}",
                f"{times_ms.mean():.2f}",
                f"{mediapipe_ms:.2f}",
                f"{dlib_ms:.0f}",
                f"{speed_ratio:.1f}",
            )
        )
        is_tracked = has_face[1:] & has_face[:-1]
        if is_tracked.any():
            speed_ratios.append(speed_ratio)
            p99_times_ms.append(np.percentile(times_ms[1:][is_tracked], 99))
    print_table(_HEADER, rows)
    if not speed_ratios:
        return []
    return [
        Measurement(
            "Speed relative to MediaPipe",
            f"The ratios of the {len(speed_ratios)} clips with a face",
            f"median {np.median(speed_ratios):.1f} times, range {min(speed_ratios):.1f} to {max(speed_ratios):.1f}",
        ),
        Measurement(
            "99th-percentile frame time",
            "Frames that continue a track, in the slowest clip",
            f"{max(p99_times_ms):.2f} ms",
        ),
    ]

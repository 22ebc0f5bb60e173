"""`speed`: mean time of `Tracker.update` per decoded frame, on one core."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mvface.sources.base import Frame
from mvface.sources.video.source import VideoSource
from mvface.tracking.tracker import Tracker
from mvface.training.datasets.layout import VIDEO_DIRECTORY
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric
from mvface.training.evaluation.predictor import Predictor

_MAX_FRAME_COUNT = 900
_MAX_DECODED_BYTES = 1 << 30
_REPEAT_COUNT = 3


@contextmanager
def pin_to_one_core() -> Iterator[None]:
    """Restrict this process, and the subprocesses that it starts, to one core and one OpenCV thread.

    CPU affinity is available only on Linux. Other systems get only the thread limit.
    """
    original_cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    original_thread_count = cv2.getNumThreads()
    cv2.setNumThreads(1)
    if original_cores:
        os.sched_setaffinity(0, {max(original_cores)})
    try:
        yield
    finally:
        cv2.setNumThreads(original_thread_count)
        if original_cores:
            os.sched_setaffinity(0, original_cores)


def decode_frames(video_path: Path) -> list[Frame]:
    """Return the first frames of `video_path` as BGR, limited to 900 frames and 1 GiB."""
    with closing(VideoSource(video_path)) as source:
        # Frames convert to BGR lazily. Converting here keeps that cost out of the timings.
        frames = (replace(frame, buffer=frame.image) for frame in source.read_frames())
        first_frame = next(frames)
        max_frame_count = min(_MAX_FRAME_COUNT, _MAX_DECODED_BYTES // first_frame.image.nbytes)
        return [first_frame, *itertools.islice(frames, max_frame_count - 1)]


def measure_update_times_ms(tracker: Tracker, frames: list[Frame]) -> np.ndarray:
    """Return the wall time of `tracker.update` for each of `frames`."""
    timestamps_s = [time.perf_counter()]
    for frame in frames:
        tracker.update(frame.image, frame.time_s)
        timestamps_s.append(time.perf_counter())
    return 1000 * np.diff(timestamps_s)


def evaluate_latency(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the mean frame time of `predictor` on each unlabeled video in `data`, as the best of several runs."""
    metrics = []
    with pin_to_one_core():
        for path in data.unlabeled_videos:
            frames = decode_frames(path)
            means_ms = [
                measure_update_times_ms(predictor.create_tracker(), frames).mean() for _ in range(_REPEAT_COUNT)
            ]
            metrics.append(Metric(path.name, min(means_ms), "ms a frame"))
    return metrics


PROTOCOL = EvaluationProtocol(
    evaluate_latency, runs_by_default=lambda data: data.has_directories(VIDEO_DIRECTORY) and bool(data.unlabeled_videos)
)

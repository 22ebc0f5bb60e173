"""The capture and tracking threads that the library, the CLI and the GUI share."""

import atexit
import math
import os
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from os import PathLike
from typing import Self

from mvface.errors import DamagedSourceError
from mvface.id_revision import revise_ids
from mvface.imaging.resize import letterbox_image
from mvface.result import Result
from mvface.sources.base import Frame, Source
from mvface.sources.config import SourceConfig
from mvface.sources.factory import PhotoNames, SourceName, open_source
from mvface.sources.time_range import TimeRange
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig
from mvface.tracking.single_image import fit
from mvface.tracking.tracker import Tracker
from mvface.utils.bounded_queue import BoundedQueue

# For a file, each queue holds about this many pixels, and at least one frame.
_QUEUE_PIXEL_BUDGET = 4_000_000
_MAX_QUEUE_CAPACITY = 24
_CAPTURE_JOIN_TIMEOUT_S = 1.0
_MAX_FITTING_THREADS = 4


class Pipeline:
    """Reads `source` on one thread and applies `tracker` on another. Iterate over it for the results.

    A live source keeps only its newest frame; a file never drops one. An independent source gets `fit` instead. An
    exception in either thread is raised from the iteration, after the preceding results. The pipeline closes `source`.
    """

    def __init__(self, source: Source, tracker: Tracker) -> None:
        self.source = source
        self.tracker = tracker
        self._frames: BoundedQueue[tuple[Frame, float]] = BoundedQueue(1, drops_oldest=source.is_live)
        self._results: BoundedQueue[Result] = BoundedQueue(1, drops_oldest=source.is_live)
        self._capture_thread = _start_producer(self._capture_frames(), self._frames, "mvface capture")
        self._tracking_thread = _start_producer(self._track_frames(), self._results, "mvface tracking")
        atexit.register(self.close)  # a thread that is still in native code would crash the interpreter's shutdown

    @property
    def dropped_count(self) -> int:
        """The number of frames of a live source that were dropped."""
        return self._frames.dropped_count + self._results.dropped_count

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    def stop(self) -> None:
        """End the iteration after the queued results. Thread-safe and non-blocking."""
        self._results.close()
        self._frames.close()
        self.source.interrupt()

    def close(self) -> None:
        """Stop the pipeline and join its threads."""
        self.stop()
        self._tracking_thread.join()
        # After a timeout, the capture thread closes the source when its blocked read returns.
        self._capture_thread.join(_CAPTURE_JOIN_TIMEOUT_S)
        atexit.unregister(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _capture_frames(self) -> Generator[tuple[Frame, float]]:
        """Yield each frame with its arrival time. Video frames have the size of the first; images keep their own."""
        size_px = None
        with closing(self.source):
            for frame in self.source.read_frames():
                if size_px is None:
                    size_px = frame.size_px
                    self._set_queue_capacity(frame)
                if frame.size_px != size_px and frame.file is None:  # a video's coordinates need a constant size
                    frame = replace(frame, buffer=letterbox_image(frame.image, size_px))
                yield frame, time.perf_counter()
        if self.source.decode_error:
            raise DamagedSourceError(self.source.decode_error)

    def _set_queue_capacity(self, first_frame: Frame) -> None:
        # An image source keeps a capacity of 1: it decodes ahead, and a later image may be much larger than the first.
        if not self.source.is_live and first_frame.file is None:
            width_px, height_px = first_frame.size_px
            frame_count = _QUEUE_PIXEL_BUDGET // (width_px * height_px)
            capacity = min(max(frame_count, 1), _MAX_QUEUE_CAPACITY)
            self._frames.capacity = self._results.capacity = capacity

    def _track_frames(self) -> Generator[Result]:
        frames = self._frames.read_items()  # `Executor.map` would discard its buffered results at an exception
        if self.source.is_live:
            yield from map(self._track_frame, frames)
        elif self.source.is_independent:
            thread_count = min(os.process_cpu_count() or 1, _MAX_FITTING_THREADS)
            with ThreadPoolExecutor(thread_count, "mvface fitting") as pool:
                yield from pool.map(self._track_frame, frames, buffersize=thread_count)
        else:
            yield from revise_ids(map(self._track_frame, frames), self.tracker)
        self._frames.raise_error()

    def _track_frame(self, captured: tuple[Frame, float]) -> Result:
        (frame, captured_s), config, is_independent = captured, self.tracker.config, self.source.is_independent
        start_s = time.perf_counter()
        if is_independent:
            faces = fit(frame.image, focal_px=config.focal_px, models=config.models)
        else:
            faces = self.tracker.update(frame.tracking_image, frame.time_s)
        tracking_s = time.perf_counter() - start_s
        return Result(
            **vars(frame), faces=faces, captured_s=captured_s, tracking_s=tracking_s, is_independent=is_independent
        )


def _start_producer[Item](items: Generator[Item], queue: BoundedQueue[Item], thread_name: str) -> threading.Thread:
    def fill_queue() -> None:
        try:
            with closing(items):
                for item in items:
                    if not queue.put(item):
                        break
        except Exception as error:
            queue.close(error)
        queue.close()

    thread = threading.Thread(target=fill_queue, name=thread_name, daemon=True)
    thread.start()
    return thread


def open_pipeline(source: Source, config: TrackerConfig) -> Pipeline:
    """Return a running pipeline that tracks `source` with `config`. After a `ModelError`, `source` is closed."""
    with ExitStack() as cleanup:
        cleanup.callback(source.close)
        pipeline = Pipeline(source, Tracker(**vars(config), live=source.is_live))
        cleanup.pop_all()
    return pipeline


def track(
    source: SourceName | PhotoNames,
    *,
    max_faces: int = DEFAULT_CONFIG.max_faces,
    method: str = DEFAULT_CONFIG.method,
    smoothing: float = DEFAULT_CONFIG.smoothing,
    focal_px: float | None = DEFAULT_CONFIG.focal_px,
    realtime: bool = False,
    reconnect: bool = True,
    folder_rate_hz: float | None = None,
    independent: bool = False,
    rotation_deg: int = 0,
    start_s: float = 0.0,
    end_s: float | None = None,
    models: str | PathLike[str] | None = DEFAULT_CONFIG.models,
) -> Generator[Result]:
    """Track the faces in a source. Leaving the loop stops the threads and closes the source.

    Args:
        source: A camera index, a stream URL, "demo", or the path of a video, an image or an image sequence directory.
            A wildcard pattern, or a sequence of paths and patterns, denotes unrelated photos.
        max_faces: Maximum number of faces to track at once.
        method: "hybrid", "clm" or "smr".
        smoothing: Strength of the temporal filter; 0 disables it.
        focal_px: Focal length of the camera, or None to estimate it from the image size.
        realtime: Whether to pace a file by its timestamps, like a live source.
        reconnect: Whether to reopen a camera or stream after it disconnects.
        folder_rate_hz: Frame rate of an image sequence, or None for 30.
        independent: Whether to `fit` each frame separately, which finds every face and ignores `max_faces`, `method`
            and `smoothing`. A single image and unrelated photos are always fitted separately.
        rotation_deg: Clockwise rotation to apply to every frame first: 0, 90, 180 or 270.
        start_s: The time to seek to in a file. Results keep the file's frame indices and timestamps.
        end_s: The time before which to stop, or None for the end of the source.
        models: A model directory, or None for the bundled models.

    Yields:
        One `Result` per frame. A live source drops frames if the consumer is too slow.

    Raises:
        ValueError: A tracker setting is out of range, or `end_s` is not after `start_s`.
        ModelError: The models cannot be loaded.
        SourceError: The source cannot be opened or read.
        DamagedSourceError: The source is corrupt or truncated. It is raised after the last decodable frame.
    """
    config = TrackerConfig(max_faces=max_faces, method=method, smoothing=smoothing, focal_px=focal_px, models=models)
    source_config = SourceConfig(
        realtime=realtime,
        reconnect=reconnect,
        folder_rate_hz=folder_rate_hz,
        independent=independent,
        rotation_deg=rotation_deg,
        time_range=TimeRange(start_s, math.inf if end_s is None else end_s),
    )
    with open_pipeline(open_source(source, source_config), config) as pipeline:
        yield from pipeline

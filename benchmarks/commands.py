"""Measures the throughput, start-up time and memory of the `mvface` command, on videos derived from one clip."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np
import psutil
from clips import FPS, write_images, write_looped_video, write_resized_video
from peer import PeerProcess
from table import Measurement

import mvface
from mvface.outputs.video.video_writer import ENCODER_OPTIONS
from mvface.training.evaluation.protocols.latency import decode_frames, measure_update_times_ms

_LOOPED_DURATION_S = 240
_HD_FRAME_COUNT = 450
_PHOTO_COUNT = 1000
_HOUR_S = 3600
_MEMORY_POLL_INTERVAL_S = 0.02
_SUMMARY_PATTERN = re.compile(r"(\d+) frames in ([\d.]+) s")


def build_command(*arguments: object) -> list[str]:
    """Return the command line that runs `mvface` with `arguments` and `--overwrite`."""
    return [sys.executable, "-m", "mvface.app", *map(str, arguments), "--overwrite"]


def benchmark_commands(
    face_clip: Path, empty_clip: Path, peers: PeerProcess, work_directory: Path, repeat_count: int
) -> list[Measurement]:
    """Measure the `track` and `monitor` commands.

    Args:
        face_clip: A video of one face.
        empty_clip: A video with no face.
        peers: Runs MediaPipe.
        work_directory: Receives the derived videos and the commands' outputs.
        repeat_count: Each timing is the best of this many runs.

    Returns:
        Rows of the summary table.
    """
    csv_arguments = "--csv", work_directory / "out.csv"
    output_video = work_directory / "out.mp4"
    vga_video = write_resized_video(str(face_clip), (640, 480), work_directory / "480.mp4")
    hd_video = write_resized_video(str(face_clip), (1280, 720), work_directory / "720.mp4", _HD_FRAME_COUNT)
    full_hd_video = write_resized_video(str(face_clip), (1920, 1080), work_directory / "1080.mp4", _HD_FRAME_COUNT)
    empty_video = write_resized_video(str(empty_clip), (1920, 1080), work_directory / "empty.mp4")
    photos = write_images(str(vga_video), _PHOTO_COUNT, work_directory / "photos")
    full_hd_images = write_images(str(full_hd_video), 100, work_directory / "1080")
    hour_video = write_looped_video(vga_video, _HOUR_S, work_directory / "hour.mp4")
    return [
        _benchmark_empty_video(write_looped_video(empty_video, 30, work_directory / "empty-looped.mp4"), repeat_count),
        _benchmark_photos(photos, csv_arguments, peers, repeat_count),
        *_benchmark_csv_output(vga_video, work_directory / "looped.mp4", csv_arguments, repeat_count),
        _benchmark_video_output("720p", hd_video, output_video, repeat_count),
        _benchmark_video_output("1080p", full_hd_video, output_video, repeat_count),
        *_benchmark_startup(vga_video, hour_video, work_directory / "numba_cache", repeat_count),
        _benchmark_memory("`--csv`", full_hd_video, *csv_arguments),
        _benchmark_memory("`--csv`, from a directory of images", full_hd_images[0].parent, *csv_arguments),
        _benchmark_memory("`--csv --video`", full_hd_video, *csv_arguments, "--video", output_video),
    ]


def _benchmark_empty_video(video: Path, repeat_count: int) -> Measurement:
    decode_fps, track_fps = _measure_best_rates(
        repeat_count, partial(_measure_decode_fps, video), partial(_measure_command_fps, "track", video)
    )
    return Measurement(
        "No face in view, 1080p file",
        "`track` on 30 s, against decoding alone",
        f"{track_fps:.0f} fps: {track_fps / decode_fps:.0%} of decoding",
    )


def _benchmark_photos(
    paths: list[Path], csv_arguments: tuple[str, Path], peers: PeerProcess, repeat_count: int
) -> Measurement:
    def measure_mvface_s() -> float:
        start_time_s = time.perf_counter()
        subprocess.run(
            build_command("track", paths[0].with_name("*.jpg"), *csv_arguments), check=True, capture_output=True
        )
        return time.perf_counter() - start_time_s

    peer_arguments = "time_photos", list(map(str, paths)), os.process_cpu_count()
    mvface_s, mediapipe_s = np.min(
        [(measure_mvface_s(), peers.call(*peer_arguments)) for _ in range(repeat_count)], axis=0
    )
    return Measurement(
        f"{len(paths):,} photos to one table",
        "640x480, start-up and decoding included, against one MediaPipe process per core",
        f"{mvface_s:.1f} s against {mediapipe_s:.1f} s: {mediapipe_s / mvface_s:.1f} times as fast",
    )


def _benchmark_csv_output(
    video: Path, looped_video: Path, csv_arguments: tuple[str, Path], repeat_count: int
) -> list[Measurement]:
    write_looped_video(video, _LOOPED_DURATION_S, looped_video)
    decode_fps, track_fps, monitor_fps, tracker_fps = _measure_best_rates(
        repeat_count,
        partial(_measure_decode_fps, looped_video),
        partial(_measure_command_fps, "track", looped_video, *csv_arguments),
        partial(_measure_command_fps, "monitor", looped_video, *csv_arguments),
        partial(_measure_tracker_fps, video),
    )
    return [
        Measurement(
            "`track --csv` throughput",
            "4 min at 640x480, against decoding alone and `Tracker.update` alone",
            f"{track_fps:.0f} fps: {track_fps / decode_fps:.0%} of decoding, {track_fps / tracker_fps:.0%} of tracking",
        ),
        Measurement("`monitor --csv` throughput", "The same video", f"{monitor_fps / track_fps:.0%} of `track`"),
    ]


def _benchmark_video_output(resolution: str, video: Path, output_video: Path, repeat_count: int) -> Measurement:
    transcode_fps, track_fps = _measure_best_rates(
        repeat_count,
        partial(_measure_transcode_fps, video, output_video),
        partial(_measure_command_fps, "track", video, "--video", output_video),
    )
    return Measurement(
        f"`track --video` throughput, {resolution}",
        f"{_HD_FRAME_COUNT} frames, against transcoding with the same encoder settings",
        f"{track_fps:.0f} fps: {track_fps / transcode_fps:.0%} of transcoding",
    )


def _benchmark_startup(video: Path, hour_video: Path, cache_directory: Path, repeat_count: int) -> list[Measurement]:
    cold_time_s = _measure_first_result_s(video, cache_directory)
    warm_time_s = min(_measure_first_result_s(video, cache_directory) for _ in range(repeat_count))
    seek_time_s = min(
        _measure_first_result_s(hour_video, cache_directory, "--start", "59:00") for _ in range(repeat_count)
    )
    return [
        Measurement("Start-up", "Process start to the first line of `track --jsonl -`", f"{warm_time_s:.2f} s"),
        Measurement("Start-up with `--start 59:00`", "The same on a one-hour MP4", f"{seek_time_s:.2f} s"),
        Measurement(
            "Start-up with JIT compilation", "The same with an empty numba cache; one run", f"{cold_time_s:.1f} s"
        ),
    ]


def _benchmark_memory(description: str, video: Path, *output_arguments: object) -> Measurement:
    process = psutil.Popen(build_command("track", video, *output_arguments), stderr=subprocess.DEVNULL)
    samples = []
    while process.poll() is None:
        samples.append(process.memory_info())
        time.sleep(_MEMORY_POLL_INTERVAL_S)
    peak = max(samples, key=lambda sample: sample.rss)
    return Measurement(
        f"Memory with {description}",
        "Peak resident set size of `track` at 1080p",
        f"{peak.rss / 1e6:.0f} MB, of which {peak.shared / 1e6:.0f} MB is shared libraries",
    )


def _measure_best_rates(repeat_count: int, *rate_functions: Callable[[], float]) -> list[float]:
    """Interleave the functions, so that drift in machine speed affects all of them equally."""
    rates = [[measure_rate() for measure_rate in rate_functions] for _ in range(repeat_count)]
    return np.max(rates, axis=0).tolist()


def _measure_command_fps(*arguments: object) -> float:
    """Parse the command's summary line, whose time excludes start-up and includes closing the outputs."""
    summary = subprocess.run(build_command(*arguments), check=True, capture_output=True, text=True).stderr
    frame_count, elapsed_s = _SUMMARY_PATTERN.search(summary).groups()
    return int(frame_count) / float(elapsed_s)


def _measure_decode_fps(video: Path) -> float:
    start_time_s = time.perf_counter()
    with av.open(video) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        frame_count = sum(1 for _ in container.decode(stream))
        return frame_count / (time.perf_counter() - start_time_s)


def _measure_transcode_fps(video: Path, output_video: Path) -> float:
    start_time_s = time.perf_counter()
    with av.open(video) as container:
        input_stream = container.streams.video[0]
        input_stream.codec_context.thread_type = "AUTO"
        with av.open(output_video, "w") as output:
            output_stream = output.add_stream(
                "libx264", FPS, ENCODER_OPTIONS | {"g": "60"}, width=input_stream.width, height=input_stream.height
            )
            for frame in container.decode(input_stream):
                frame.pict_type = av.video.frame.PictureType.NONE  # the encoder chooses the frame types
                output.mux(output_stream.encode(frame))
            output.mux(output_stream.encode())
        return input_stream.frames / (time.perf_counter() - start_time_s)


def _measure_tracker_fps(video: Path) -> float:
    return 1000 / measure_update_times_ms(mvface.Tracker(), decode_frames(video)).mean()


def _measure_first_result_s(video: Path, cache_directory: Path, *arguments: str) -> float:
    command = build_command("track", video, "--jsonl", "-", *arguments)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory)}
    start_time_s = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        first_line = process.stdout.readline()
        assert b"landmarks" in first_line, f"expected a face in the first frame of {video}"
        return time.perf_counter() - start_time_s

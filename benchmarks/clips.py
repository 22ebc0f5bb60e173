"""Derives the benchmarks' larger and longer videos from a short one."""

import itertools
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np

from mvface.outputs.video.video_writer import VideoWriter
from mvface.sources.factory import open_source

FPS = 30


def pad_and_resize(image: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Resize `image` to `size_px` (width, height). A narrower image is padded first, to keep the face's proportions."""
    width, height = size_px
    padding_px = max(width * len(image) // height - image.shape[1], 0) // 2
    return cv2.resize(cv2.copyMakeBorder(image, 0, 0, padding_px, padding_px, cv2.BORDER_REPLICATE), size_px)


def write_resized_video(
    source_name: str, size_px: tuple[int, int], output_path: Path, max_frame_count: int | None = None
) -> Path:
    """Write up to `max_frame_count` frames of `source_name` at `size_px` and 30 fps, and return `output_path`."""
    with closing(open_source(source_name)) as source, closing(VideoWriter(output_path, FPS)) as writer:
        for frame in itertools.islice(source.read_frames(), max_frame_count):
            writer.write(pad_and_resize(frame.image, size_px), frame.index / FPS)
    return output_path


def write_looped_video(input_path: Path, duration_s: float, output_path: Path) -> Path:
    """Repeat `input_path` for about `duration_s` by copying packets without re-encoding, and return `output_path`."""
    with av.open(output_path, "w") as output:
        with av.open(input_path) as container:
            stream = output.add_stream_from_template(container.streams.video[0])
            input_duration_s = container.duration / av.time_base
        for loop_index in range(max(round(duration_s / input_duration_s), 1)):
            with av.open(input_path) as container:
                for packet in container.demux(video=0):
                    if packet.size:  # the demuxer ends with an empty flush packet
                        offset = round(loop_index * input_duration_s / packet.time_base)
                        packet.pts += offset
                        packet.dts += offset
                        packet.stream = stream
                        output.mux(packet)
    return output_path


def write_images(source_name: str, count: int, directory: Path) -> list[Path]:
    """Write `count` frames of `source_name`, repeated if necessary, as JPEG files in the new `directory`."""
    directory.mkdir()
    with closing(open_source(source_name)) as source:
        jpegs = [cv2.imencode(".jpg", frame.image)[1] for frame in itertools.islice(source.read_frames(), count)]
    paths = [directory / f"{index:04}.jpg" for index in range(count)]
    for path, jpeg in zip(paths, itertools.cycle(jpegs), strict=False):
        path.write_bytes(jpeg)
    return paths

"""Measures the speed, memory and accuracy of mvface, with MediaPipe Face Mesh and dlib as peers.

PEER_PYTHON is the interpreter of an environment that has mediapipe==0.10.21 and dlib-bin.
The `window` part requires a display, such as `xvfb-run -s "-screen 0 1920x1200x24"`.
"""

import os
import tempfile
from enum import StrEnum
from pathlib import Path

import click
import numpy as np
from accuracy import print_accuracy_table
from commands import benchmark_commands
from frame_time import print_frame_time_table
from library import benchmark_library
from peer import MediaPipeAdapter, PeerProcess
from point_map import load_or_fit_point_map
from speed import benchmark_clips
from table import print_table
from window import benchmark_window

from mvface.app.cli import options
from mvface.app.cli.options import PATH, EnumChoice
from mvface.training.datasets.layout import VIDEO_DIRECTORY
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.protocols.latency import decode_frames, pin_to_one_core


class Part(StrEnum):
    """The values of `--part`."""

    CLIPS = "clips"
    LIBRARY = "library"
    COMMANDS = "commands"
    WINDOW = "window"
    ACCURACY = "accuracy"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("peer_python", type=PATH)
@options.data_argument
@click.option("--part", "parts", type=EnumChoice(Part), multiple=True, show_default="all", help="May be repeated.")
@click.option(
    "--point-map",
    "point_map_path",
    type=PATH,
    show_default="fitted on DATA and cached",
    help="A (68, 478) .npy matrix that maps MediaPipe's mesh to iBUG points.",
)
@click.option(
    "--face-landmarker",
    "landmarker_path",
    type=PATH,
    help="A face_landmarker.task, for the accuracy part. PEER_PYTHON must then have the current mediapipe.",
)
@click.option("--before", "previous_report", type=PATH, help="The figures.json of an earlier `mvface evaluate`.")
@click.option("--face-clip", default="webcam.avi", help="A video of one face, in DATA/video.")
@click.option("--empty-clip", default="no_face.mp4", help="A video with no face, in DATA/video.")
@click.option("--dlib-predictor", type=PATH, default="/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
@click.option("--repeats", "repeat_count", default=5, help="Each timing is the best of this many runs.")
def main(
    peer_python: Path,
    data_path: Path,
    parts: tuple[Part, ...],
    point_map_path: Path | None,
    landmarker_path: Path | None,
    previous_report: Path | None,
    face_clip: str,
    empty_clip: str,
    dlib_predictor: Path,
    repeat_count: int,
) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile its modules again
    parts = parts or tuple(Part)
    face_clip_path = data_path / VIDEO_DIRECTORY / face_clip
    empty_clip_path = data_path / VIDEO_DIRECTORY / empty_clip
    measurements = []
    with tempfile.TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        with pin_to_one_core(), PeerProcess(peer_python) as peers:
            if Part.CLIPS in parts:
                clips = EvaluationData(data_path).unlabeled_videos
                measurements += benchmark_clips(clips, peers, dlib_predictor, work_directory, repeat_count)
                print_frame_time_table(decode_frames(face_clip_path))
            if Part.LIBRARY in parts:
                measurements += benchmark_library(face_clip_path, empty_clip_path, peers, work_directory, repeat_count)
        if Part.COMMANDS in parts:
            with PeerProcess(peer_python) as peers:  # a new process, because the first is pinned to one core
                measurements += benchmark_commands(face_clip_path, empty_clip_path, peers, work_directory, repeat_count)
        if Part.WINDOW in parts:
            measurements += benchmark_window(face_clip_path, work_directory)
    if measurements:
        print_table(("Measurement", "Method", "Result"), measurements)

    if Part.ACCURACY in parts:
        with PeerProcess(peer_python, landmarker_path) as peers:
            point_map = np.load(point_map_path) if point_map_path else load_or_fit_point_map(data_path, peers)
            print_accuracy_table(data_path, MediaPipeAdapter(peers, point_map), previous_report)


if __name__ == "__main__":
    main()

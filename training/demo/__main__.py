"""Renders the clips in assets/.

Usage: python -m mvface.training.demo DATA OUTPUT_DIRECTORY
DATA only trains the depth regressor; none of its images or labels appear in the clips.
"""

import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from mvface.outputs.video.video_writer import VideoWriter
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.datasets.training_set import TrainingData
from mvface.training.demo.portrait import Portrait, PortraitPose

_FRAME_RATE_HZ = 30
_BLINK_HALF_WIDTH_S = 0.08


class _Clip(NamedTuple):
    """An animation. `keyframes` maps each field of `PortraitPose` that moves to its value by time in seconds."""

    zoom: float
    closes_lips: bool
    duration_s: float
    blink_times_s: tuple[float, ...]
    keyframes: dict[str, dict[float, float]]


_CLIPS = {
    "demo.mp4": _Clip(
        zoom=1.7,
        closes_lips=False,
        duration_s=8,
        blink_times_s=(0.5, 3.6, 7.6),
        keyframes={
            "yaw_deg": {0.8: 0, 1.7: 30, 3: -30, 3.9: 0},
            "pitch_deg": {3.9: 0, 4.8: 28, 6.3: -23, 7.3: 0},
            "eye_yaw_deg": {
                1.8: 0,
                1.9: -28,
                2.5: -10,
                2.9: 0,
                3.7: 0,
                3.8: 28,
                4.1: 28,
                4.2: 0,
                6.9: 0,
                7: -28,
                7.4: -28,
                7.5: 0,
            },
        },
    ),
    "demo-driver.mp4": _Clip(
        zoom=2.2,
        closes_lips=True,
        duration_s=22,
        blink_times_s=(1.2, 3.3, 9.4, 14.6, 21.3),
        keyframes={
            "yaw_deg": {0: 0, 2: 2, 4: 0, 4.6: 17, 8.3: 19, 8.9: 0},
            "pitch_deg": {10: 0, 11.5: 7, 13.5: 0, 15.8: 0, 19.8: -12, 20.3: 0},
            "eye_yaw_deg": {3.9: 0, 4: 28, 8.3: 28, 8.4: 0},
            "eye_closure": {10.5: 0, 11.5: 0.4, 12.5: 0.4, 13.2: 0, 15.2: 0, 15.9: 1, 19.9: 1, 20.1: 0},
            "yawn": {10: 0, 11: 1, 12.7: 1, 13.6: 0},
        },
    ),
}


def _render_clip(clip: _Clip, depth_regressor: DepthRegressor, path: Path) -> None:
    portrait = Portrait(depth_regressor, clip.zoom, clip.closes_lips)
    times_s = np.arange(round(clip.duration_s * _FRAME_RATE_HZ)) / _FRAME_RATE_HZ
    curves = {name: np.zeros_like(times_s) for name in PortraitPose._fields}
    for name, keyframes in clip.keyframes.items():
        interpolate = PchipInterpolator(list(keyframes), list(keyframes.values()))
        curves[name] = interpolate(times_s.clip(min(keyframes), max(keyframes)))
    blinks = np.exp(-(((times_s[:, None] - clip.blink_times_s) / _BLINK_HALF_WIDTH_S) ** 2)).max(axis=1)
    curves["eye_closure"] = np.maximum(curves["eye_closure"], 0.95 * blinks)
    with closing(VideoWriter(path, _FRAME_RATE_HZ)) as writer:
        for time_s, *values in np.c_[times_s, *curves.values()].tolist():
            writer.write(portrait.render_frame(PortraitPose(*values)), time_s)


if __name__ == "__main__":
    regressor = DepthRegressor(TrainingData(Path(sys.argv[1])).faces)
    for file_name, animation in _CLIPS.items():
        _render_clip(animation, regressor, Path(sys.argv[2]) / file_name)

"""Profiles `Tracker.update` by wrapping each of its steps in a timer."""

import pkgutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from unittest.mock import patch

from table import print_table

import mvface
from mvface.sources.base import Frame

# Each step's label, and the dotted name through which the tracker looks its function up.
_PROFILED_FUNCTIONS = {
    "Grayscale pyramid of the face ROI": "mvface.imaging.face_roi.FaceRoi.__init__",
    "MV-CLM search": "mvface.alignment.clm.search.ConstrainedLocalModel.search_level",
    "Warping and patch extraction": "mvface.alignment.cascade.sample_patches",
    "Cascade networks": "mvface.alignment.cascade.Stage.refine_batch",
    "Appearance descriptor for re-identification": "mvface.tracking.identity.compute_descriptor",
    "Eye crops and network": "mvface.attributes.eye_network.EyeNetwork.measure_eyes",
    "Action units": "mvface.attributes.action_units.ActionUnitModel.estimate_action_units",
    "Head pose, 3D landmarks, region and smoothing": "mvface.tracking.face_estimator.FaceEstimator.estimate_faces",
    "Motion prediction, validation and the remainder": "mvface.tracking.tracker.Tracker.update",
}


class _Profiler:
    """Accumulates each step's exclusive time, which omits the time of the profiled steps that it calls."""

    def __init__(self) -> None:
        self.exclusive_times_s = Counter()
        self._child_time_stack_s = [0.0]

    def wrap_function(self, step_name: str, function: Callable) -> Callable:
        def run_timed(*arguments: object, **keywords: object) -> object:
            self._child_time_stack_s.append(0.0)
            start_time_s = time.perf_counter()
            result = function(*arguments, **keywords)
            elapsed_s = time.perf_counter() - start_time_s
            self.exclusive_times_s[step_name] += elapsed_s - self._child_time_stack_s.pop()
            self._child_time_stack_s[-1] += elapsed_s
            return result

        return run_timed


def print_frame_time_table(frames: list[Frame]) -> None:
    """Print each step's fraction of the tracking time on `frames`, excluding the initial detection."""
    profiler = _Profiler()
    tracker = mvface.Tracker()
    tracker.update(frames[0].image, frames[0].time_s)
    with ExitStack() as patches:
        for step_name, dotted_name in _PROFILED_FUNCTIONS.items():
            timed_function = profiler.wrap_function(step_name, pkgutil.resolve_name(dotted_name))
            patches.enter_context(patch(dotted_name, timed_function))
        for frame in frames[1:]:
            tracker.update(frame.image, frame.time_s)
    times_s = profiler.exclusive_times_s
    rows = [(step_name, f"{times_s[step_name] / times_s.total():.0%}") for step_name in _PROFILED_FUNCTIONS]
    print_table(("Step", "Fraction of frame time"), rows)

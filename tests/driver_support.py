"""Driver scenarios. A scenario is a list of (duration_s, observation) steps, sampled at several frame rates."""

import numpy as np

from mvface.driver.policy import DriverPolicy
from mvface.driver.settings import DriverSettings
from mvface.driver.state import Direction, Observation
from mvface.face import ACTION_UNITS


def make_observation(side_deg=0, down_deg=0, eye_openness=1.0, mouth_opening=0.0, gaze=None, action_units=None):
    """Angles are relative to the road, which is at yaw 25 and pitch 12 because the camera is off-axis.

    `gaze` is (side_deg, down_deg). The measured gaze has a personal offset of a few degrees.
    """
    action_units = dict.fromkeys(ACTION_UNITS, 0.0) | (action_units or {})
    gaze_direction = gaze and Direction(29 + gaze[0], 7 - gaze[1])
    return Observation(
        Direction(25 + side_deg, 12 - down_deg), eye_openness, mouth_opening, gaze_direction, action_units
    )


ON_ROAD = make_observation()
LOOKING_SIDEWAYS = make_observation(side_deg=-40)
LOOKING_DOWN = make_observation(down_deg=25)
EYES_CLOSED = make_observation(eye_openness=0.05)
EYES_HIDDEN = make_observation(eye_openness=None)
MOUTH_OPEN = make_observation(mouth_opening=0.5)
NO_FACE = None


def run_scenario(scenario, frame_rate, settings=None, forward=None):
    """Return the state of each frame, and the policy. `frame_rate` is in frames per second, or "variable"."""
    durations_s, observations = zip(*scenario, strict=True)
    end_times_s = np.cumsum(durations_s)
    if frame_rate == "variable":
        intervals_s = np.random.default_rng(0).uniform(0.005, 0.095, round(25 * end_times_s[-1]))
        times_s = np.cumsum(np.r_[0, intervals_s])
    else:
        times_s = np.arange(end_times_s[-1] * frame_rate + 1) / frame_rate
    policy = DriverPolicy(settings or DriverSettings(), forward)
    step_indices = np.searchsorted(end_times_s, times_s + 1e-6)
    states = [
        policy.update(observations[step_index], time_s)
        for step_index, time_s in zip(step_indices, times_s.tolist(), strict=True)
        if step_index < len(scenario)
    ]
    return states, policy

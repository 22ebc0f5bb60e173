"""The bundled models' output on the demo clip. Update these values only for new weights or an intended change."""

import numpy as np
import pytest

import mvface

LANDMARK_INDICES = [0, 8, 30, 36, 66]
# By frame index: the landmarks; the head's pitch, yaw and roll, and the gaze's pitch and yaw; the distance in mm.
EXPECTED_BY_FRAME = {
    0: (
        [[243.7, 169.7], [316.0, 302.0], [321.8, 217.0], [269.8, 172.1], [317.9, 255.4]],
        (-6.1, 0.7, 2.8, -4.7, 3.2),
        464,
    ),
    51: (
        [[247.0, 171.7], [275.4, 298.7], [258.2, 207.9], [241.6, 167.4], [270.3, 250.4]],
        (-1.6, 31.3, 2.7, -1.7, 35.2),
        473,
    ),
    144: (
        [[242.2, 174.1], [317.2, 257.3], [323.5, 157.0], [270.1, 140.5], [319.7, 205.8]],
        (25.6, -0.4, 2.6, 16.5, 2.2),
        455,
    ),
}


def test_demo_gives_the_recorded_output():
    """The tolerances cover the rounding of other processors."""
    faces = [face for result in mvface.track("demo") for face in result.faces]
    assert len(faces) == 240
    for index, (landmarks, angles_deg, distance_mm) in EXPECTED_BY_FRAME.items():
        face = faces[index]
        assert face.landmarks[LANDMARK_INDICES] == pytest.approx(np.array(landmarks), abs=1)
        assert (*face.pose, *face.gaze) == pytest.approx(angles_deg, abs=1.5)
        assert face.position_mm.z == pytest.approx(distance_mm, rel=0.01)
    assert faces[0].eye_openness > 0.95 and faces[15].eye_openness < 0.1 and faces[0].action_units[12] > 0.9

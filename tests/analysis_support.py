"""Constructed faces and results, for the outputs that need no tracking."""

import numpy as np

from mvface import Face, Pose, Position, Result

_IMAGE = np.zeros((2, 2, 3), np.uint8)
_LANDMARKS = np.float32([(index + 0.126, 200.5 - index) for index in range(68)])


def make_face(face_id=0, eye_openness=1.0, landmarks=_LANDMARKS, **fields):
    pose, position_mm = Pose(10.0, -20.0, 30.0), Position(1.0, -2.0, 600.0)
    geometry = landmarks, landmarks, np.ones(68, np.float32), pose, pose, position_mm, position_mm
    return Face(face_id, 0.9, 2, (0.0, 0.0), *geometry, eye_openness, 0.05, **fields)


def make_results(faces_by_frame, times_s=None):
    return [
        Result(index, times_s[index] if times_s else index / 30, _IMAGE, faces, 0.0, 0.0)
        for index, faces in enumerate(faces_by_frame)
    ]

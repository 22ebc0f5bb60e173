"""Runs the peers, MediaPipe Face Mesh and dlib, in a subprocess, and adapts MediaPipe to the evaluation protocols."""

import pickle
import subprocess
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from mvface.face import Eye
from mvface.geometry.landmarks import Box, compute_bounding_box, get_center_and_size

_IMAGE_OPTIONS = {"static_image_mode": True, "max_num_faces": 20, "refine_landmarks": True}
_VIDEO_OPTIONS = {"refine_landmarks": True}
_CROP_TO_BOX_RATIO = 2
_RIGHT_IRIS_CENTER, _LEFT_IRIS_CENTER = 468, 473  # mesh indices


class PeerProcess:
    """A context manager that runs peer_worker.py under `peer_python`, the interpreter of the peers' environment.

    With the model file `landmarker_path`, the Face Landmarker takes the place of Face Mesh.
    """

    def __init__(self, peer_python: Path, landmarker_path: Path | None = None) -> None:
        self._peer_python = peer_python
        self._process = subprocess.Popen(
            [peer_python, Path(__file__).with_name("peer_worker.py"), *filter(None, [landmarker_path])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # MediaPipe logs several lines for each new graph
        )

    def call(self, method_name: str, *arguments: object) -> Any:
        """Call `method_name` of the worker with `arguments`, and return its result. Exits if the worker has died."""
        try:
            pickle.dump((method_name, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except EOFError, BrokenPipeError:
            raise SystemExit(
                f"the peer process exited during {method_name}; check that {self._peer_python} has mediapipe==0.10.21 "
                "and dlib-bin, and that --dlib-predictor exists"
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(BrokenPipeError):
            self._process.communicate()


class FaceMesh:
    """MediaPipe Face Mesh with `refine_landmarks`, running in `process`. Meshes are (478, 2) pixel coordinates."""

    def __init__(self, process: PeerProcess) -> None:
        self._process = process
        self._is_in_image_mode = False

    def start_image_mode(self) -> None:
        """Treat the following images as independent."""
        if not self._is_in_image_mode:
            self._process.call("create_face_mesh", _IMAGE_OPTIONS)
            self._is_in_image_mode = True

    def start_video_mode(self) -> None:
        """Treat the following images as the frames of a new video."""
        self._process.call("create_face_mesh", _VIDEO_OPTIONS)
        self._is_in_image_mode = False

    def detect_meshes(self, image: np.ndarray) -> list[np.ndarray]:
        """Return the mesh of each face in a BGR or grayscale `image`."""
        rgb_image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)
        buffers = self._process.call("detect_meshes", rgb_image.tobytes(), rgb_image.shape)
        # MediaPipe's coordinates run from 0 to 1 between the image edges, whereas mvface's are at pixel centers.
        return [np.frombuffer(buffer).reshape(-1, 2) * image.shape[1::-1] - 0.5 for buffer in buffers]


def crop_around_box(image: np.ndarray, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """Return a square crop of `image` twice the size of `box`, and the crop's origin in `image`."""
    x, y, box_size_px = get_center_and_size(box)
    crop_size_px = round(_CROP_TO_BOX_RATIO * box_size_px)
    crop = cv2.getRectSubPix(image, (crop_size_px, crop_size_px), (x, y))
    return crop, np.array([x, y]) - (crop_size_px - 1) / 2


class PeerFace(NamedTuple):
    """The attributes of `mvface.Face` that the protocols read. MediaPipe reports no confidence."""

    landmarks: np.ndarray
    box: Box
    right_eye: Eye
    left_eye: Eye
    confidence: float = 1.0


class MediaPipeAdapter:
    """Provides the functions of a `Predictor`. `point_map` is a (68, 478) linear map from a mesh to iBUG points."""

    def __init__(self, process: PeerProcess, point_map: np.ndarray) -> None:
        self._face_mesh = FaceMesh(process)
        self._point_map = point_map

    def fit(self, image: np.ndarray, box: Box | None) -> list[PeerFace]:
        """Return the faces in `image`. MediaPipe accepts no `box`, so that selects a crop and its most central face."""
        self._face_mesh.start_image_mode()
        if box is None:
            return self._detect_faces(image)
        center = get_center_and_size(box)[:2]
        faces = self._detect_faces(*crop_around_box(image, box))
        faces.sort(key=lambda face: np.linalg.norm(face.landmarks.mean(axis=0) - center))
        return faces[:1]

    def create_tracker(self) -> SimpleNamespace:
        """Return an object with the `update` method of `Tracker`. It is valid until the next call to this adapter."""
        self._face_mesh.start_video_mode()
        return SimpleNamespace(update=lambda image, _time_s: self._detect_faces(image))

    def _detect_faces(self, image: np.ndarray, origin: np.ndarray | int = 0) -> list[PeerFace]:
        faces = []
        for mesh in self._face_mesh.detect_meshes(image):
            points = self._point_map @ mesh + origin
            eyes = (Eye(iris_center=tuple(mesh[index] + origin)) for index in (_RIGHT_IRIS_CENTER, _LEFT_IRIS_CENTER))
            faces.append(PeerFace(points, compute_bounding_box(points), *eyes))
        return faces

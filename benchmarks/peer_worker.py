"""Serves pickled calls from peer.py on standard input and output.

It runs in a separate environment, because MediaPipe requires an older Python and NumPy. Arrays cross the pipe as
bytes or .npy paths, because their pickles are not portable between NumPy versions.
"""

import multiprocessing
import pickle
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace

import cv2
import mediapipe
import numpy as np


class _FaceLandmarker:
    """The current MediaPipe's Face Landmarker, with the interface and `options` of Face Mesh. Videos are 30 fps."""

    def __init__(self, model_path: str, options: dict) -> None:
        vision = mediapipe.tasks.vision
        self._is_video, self._frame_index = not options.get("static_image_mode"), 0
        landmarker_options = vision.FaceLandmarkerOptions(
            mediapipe.tasks.BaseOptions(model_path),
            running_mode=vision.RunningMode.VIDEO if self._is_video else vision.RunningMode.IMAGE,
            num_faces=options.get("max_num_faces", 1),
        )
        self._landmarker = vision.FaceLandmarker.create_from_options(landmarker_options)
        self.close = self._landmarker.close

    def process(self, rgb_image: np.ndarray) -> SimpleNamespace:
        image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb_image)
        self._frame_index += 1
        if self._is_video:
            result = self._landmarker.detect_for_video(image, self._frame_index * 1000 // 30)
        else:
            result = self._landmarker.detect(image)
        return SimpleNamespace(multi_face_landmarks=[SimpleNamespace(landmark=mesh) for mesh in result.face_landmarks])


class PeerWorker:
    """The methods that peer.py can call."""

    def __init__(self, landmarker_path: str | None = None) -> None:
        self._landmarker_path = landmarker_path
        self._face_mesh = None

    def get_mediapipe_version(self) -> str:
        """Return the installed version of MediaPipe."""
        return mediapipe.__version__

    def create_face_mesh(self, options: dict) -> None:
        """Replace the current `FaceMesh` with one that is constructed with `options`."""
        if self._face_mesh:
            self._face_mesh.close()
        if self._landmarker_path:
            self._face_mesh = _FaceLandmarker(self._landmarker_path, options)
        else:
            self._face_mesh = mediapipe.solutions.face_mesh.FaceMesh(**options)

    def detect_meshes(self, rgb_bytes: bytes, shape: tuple[int, int, int]) -> list[bytes]:
        """Return the normalized float64 (x, y) mesh of each face in the image `rgb_bytes` of the given `shape`."""
        faces = self._process_image(np.frombuffer(rgb_bytes, np.uint8).reshape(shape))
        return [np.array([(point.x, point.y) for point in face.landmark]).tobytes() for face in faces]

    def time_mediapipe(self, frames_path: str) -> tuple[float, int]:
        """Return MediaPipe's mean time in ms on the frames in `frames_path`, and the count of frames with a face."""
        return _time_frames(np.load(frames_path), self._process_image)

    def time_photos(self, paths: list[str], process_count: int) -> float:
        """Return the seconds in which `process_count` new processes decode and fit the images at `paths`."""
        start_time_s = time.perf_counter()
        with multiprocessing.get_context("spawn").Pool(process_count) as pool:
            pool.map(_fit_photos, [paths[index::process_count] for index in range(process_count)])
        return time.perf_counter() - start_time_s

    def time_dlib(self, frames_path: str, predictor_path: str, frame_count: int) -> tuple[float, int]:
        """Like `time_mediapipe`, for dlib with the shape predictor in `predictor_path`.

        dlib has no tracker and detects in every frame, so a sample of about `frame_count` frames is sufficient.
        """
        import dlib

        detector = dlib.get_frontal_face_detector()
        predictor = dlib.shape_predictor(predictor_path)
        all_frames = np.load(frames_path, mmap_mode="r")
        frames = np.array(all_frames[:: max(len(all_frames) // frame_count, 1)])
        return _time_frames(frames, lambda frame: [predictor(frame, box) for box in list(detector(frame))[:1]])

    def _process_image(self, rgb_image: np.ndarray) -> list:
        return self._face_mesh.process(rgb_image).multi_face_landmarks or []


def _fit_photos(paths: list[str]) -> list[str]:
    """Return one CSV row per face, as a user's script would."""
    with mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True) as face_mesh:
        return [
            ",".join(f"{point.x:.4f},{point.y:.4f}" for point in face.landmark)
            for path in paths
            for face in face_mesh.process(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)).multi_face_landmarks or []
        ]


def _time_frames(frames: np.ndarray, detect_faces: Callable[[np.ndarray], list]) -> tuple[float, int]:
    detect_faces(np.zeros_like(frames[0]))  # warm-up, which mvface's timings also exclude
    start_time_s = time.perf_counter()
    face_frame_count = sum(bool(detect_faces(frame)) for frame in frames)
    return 1000 * (time.perf_counter() - start_time_s) / len(frames), face_frame_count


def main() -> None:
    """Serve calls until standard input is closed."""
    worker = PeerWorker(*sys.argv[1:])
    while sys.stdin.buffer.peek(1):
        method_name, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(worker, method_name)(*arguments), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    main()

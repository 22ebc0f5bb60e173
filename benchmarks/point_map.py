"""Fits the linear map from MediaPipe's 478 mesh points to the 68 iBUG points, on 300-W's training faces.

PEER_PYTHON is the interpreter of an environment that has mediapipe==0.10.21. OUTPUT receives a (68, 478) .npy
matrix for the --point-map option of run.py. Without that option, run.py fits and caches the map itself.
"""

import hashlib
import os
from pathlib import Path

import click
import numpy as np
from peer import FaceMesh, PeerProcess, crop_around_box

from mvface.app.cli import options
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.annotation_files import read_training_faces
from mvface.training.datasets.readers import LabeledFace, hash_labels
from mvface.training.evaluation.box_fitting import compute_2d_label_box
from mvface.training.geometry.distances import compute_interocular_distance

_300W_DIRECTORY = "300w"
_RIDGE_PENALTY = 1e-7  # minimizes the NME on a held-out fifth of the training faces
_REWEIGHTING_COUNT = 3


def read_300w_training_faces(data_directory: Path) -> list[LabeledFace]:
    """Return the 300-W faces in `data_directory` that are outside its test subdirectories."""
    faces = read_training_faces(data_directory / _300W_DIRECTORY)
    if not faces:
        raise click.ClickException(f"{data_directory / _300W_DIRECTORY} contains no training faces")
    return faces


def fit_point_map(faces: list[LabeledFace], peers: PeerProcess) -> np.ndarray:
    """Run MediaPipe on `faces`, and regress their labels on its meshes.

    The x and y coordinates share one set of weights, and each row sums to 1, so the map commutes with translation,
    rotation and scaling. Iteratively reweighted least squares minimizes the NME rather than the squared error.

    Args:
        faces: The training faces.
        peers: Runs MediaPipe.

    Returns:
        A (68, 478) matrix, such that `point_map @ mesh` gives iBUG points.
    """
    meshes, labels = _collect_normalized_pairs(faces, peers)
    face_weights = np.ones(len(meshes))
    for _ in range(1 + _REWEIGHTING_COUNT):
        centered_map = _solve_weighted_ridge(meshes, labels, face_weights)
        errors = np.linalg.norm(centered_map @ meshes - labels, axis=2).mean(axis=1)
        face_weights = 1 / errors
    # The meshes are centered, so each row of `centered_map` sums to 0. This adds the centroid back.
    return centered_map + 1 / meshes.shape[1]


def load_or_fit_point_map(data_directory: Path, peers: PeerProcess) -> np.ndarray:
    """Return the point map for `data_directory` from the user's cache, after fitting it with `peers` if needed."""
    faces = read_300w_training_faces(data_directory)
    key_parts = hash_labels(faces), peers.call("get_mediapipe_version"), Path(__file__).read_text(encoding="utf-8")
    cache_key = hashlib.sha256("\n".join(key_parts).encode()).hexdigest()[:16]
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mvface"
    cache_path = cache_directory / f"mediapipe_point_map_{cache_key}.npy"
    if not cache_path.exists():
        click.echo(f"Fitting the MediaPipe point map on {len(faces)} faces; caching it in {cache_path}", err=True)
        cache_directory.mkdir(parents=True, exist_ok=True)
        partial_path = cache_path.with_suffix(".partial.npy")  # an interrupted write must not become a cache hit
        np.save(partial_path, fit_point_map(faces, peers))
        partial_path.replace(cache_path)
    return np.load(cache_path)


def _collect_normalized_pairs(faces: list[LabeledFace], peers: PeerProcess) -> tuple[np.ndarray, np.ndarray]:
    """Return (faces, 478, 2) meshes and (faces, 68, 2) labels, relative to the mesh centroid, in eye distances."""
    face_mesh = FaceMesh(peers)
    face_mesh.start_image_mode()
    meshes, labels = [], []
    for face in faces:
        crop, origin = crop_around_box(read_image(face.path), compute_2d_label_box(face))
        candidates = face_mesh.detect_meshes(crop)
        if not candidates:
            continue
        label_points = face.points - origin
        centroid_distances = [np.linalg.norm(mesh.mean(axis=0) - label_points.mean(axis=0)) for mesh in candidates]
        mesh = candidates[np.argmin(centroid_distances)]
        centroid = mesh.mean(axis=0)
        eye_distance_px = compute_interocular_distance(label_points)
        meshes.append((mesh - centroid) / eye_distance_px)
        labels.append((label_points - centroid) / eye_distance_px)
    return np.array(meshes), np.array(labels)


def _solve_weighted_ridge(meshes: np.ndarray, labels: np.ndarray, face_weights: np.ndarray) -> np.ndarray:
    """Return the (68, 478) ridge solution. Each face contributes two examples: its x and its y coordinates."""
    weighted_meshes = meshes * (face_weights / (2 * face_weights.sum()))[:, None, None]
    example_axes = (0, 2), (0, 2)
    gram = np.tensordot(weighted_meshes, meshes, example_axes)
    cross_products = np.tensordot(weighted_meshes, labels, example_axes)
    return np.linalg.solve(gram + _RIDGE_PENALTY * np.eye(len(gram)), cross_products).T


@click.command(help=__doc__)
@click.argument("peer_python", type=options.PATH)
@options.data_argument
@click.argument("output", type=options.PATH)
def main(peer_python: Path, data_path: Path, output: Path) -> None:
    with PeerProcess(peer_python) as peers:
        np.save(output, fit_point_map(read_300w_training_faces(data_path), peers))


if __name__ == "__main__":
    main()

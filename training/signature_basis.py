"""Fits assets/signature_basis.npz: the mean and the principal components that a face's signature omits.

Usage: python -m mvface.training.signature_basis DATA OUT.npz
On web photos, the leading components are pose, lighting and blur. They are statistics of many faces, and identify none.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.sparse.linalg import svds

from mvface.model_bundle import load_models
from mvface.tracking.signature import compute_histograms
from mvface.training.datasets.layout import CROP_TRAIN_DIRECTORIES, DatasetName
from mvface.training.datasets.readers import read_crop_labels, read_gray

_COMPONENT_COUNT = 32
_MIN_CONFIDENCE = 0.8
_SMALL_FACE_PX = 28


def fit_signature_basis(data_directory: Path, output_path: Path) -> None:
    """Fit the basis on the photos in `data_directory`, and write it to `output_path`."""
    histograms = np.array(list(_generate_histograms(data_directory / CROP_TRAIN_DIRECTORIES[DatasetName.GENKI])))
    mean = histograms.mean(axis=0)
    _, _, components = svds(histograms - mean, _COMPONENT_COUNT, rng=0)
    np.savez_compressed(output_path, mean=mean.astype(np.float16), components=components.astype(np.float16))


def _generate_histograms(directory: Path) -> Iterator[np.ndarray]:
    """Yield the histograms of each labeled face. Every third is downscaled first, or blurred faces would look alike."""
    aligner = load_models().aligner
    paths, labels = read_crop_labels(directory)
    for index, (path, box) in enumerate(zip(paths, labels["box"], strict=True)):
        image = read_gray(path)
        if index % 3 == 0:
            scale = float(_SMALL_FACE_PX / (box[2] - box[0]))
            image, box = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), box * scale
        fit = aligner.initialize_fit(image, tuple(box.tolist()))
        if fit.confidence >= _MIN_CONFIDENCE:
            yield compute_histograms(fit)


if __name__ == "__main__":
    fit_signature_basis(Path(sys.argv[1]), Path(sys.argv[2]))

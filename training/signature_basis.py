"""Fits the signature basis: the mean and the principal components that re-identification ignores.

On web photos, the leading components are pose, lighting and blur. They are statistics of many faces, and identify none.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from mvface.geometry.landmarks import Box, compute_bounding_box
from mvface.model_bundle import SIGNATURE_BASIS_FILE, SIGNATURE_BASIS_KEYS
from mvface.tracking.signature import compute_histograms
from mvface.training.datasets.layout import CROP_TRAIN_DIRECTORIES, DatasetName
from mvface.training.datasets.readers import read_crop_labels, read_gray
from mvface.training.datasets.training_set import TrainingData
from mvface.training.export.array_file import write_array_file
from mvface.training.export.bundle_writer import BundleWriter

_MAX_COMPONENT_COUNT = 32
_MIN_FACES_PER_COMPONENT = 10  # with fewer, the components would describe individuals
_MIN_CONFIDENCE = 0.8
_SMALL_FACE_PX = 28


def add_signature_basis(data: TrainingData, bundle: BundleWriter) -> None:
    """Fit a basis on `data` and add it to `bundle`, whose landmark models are complete, unless it already has one."""
    path = bundle.directory / SIGNATURE_BASIS_FILE
    if path.exists():
        return
    aligner, histograms, confidences = bundle.load_models().aligner, [], []
    for index, (image, box) in enumerate(_read_faces(data)):
        if index % 3 == 0:  # without downscaled faces, all blurred faces would look alike
            scale, (x0, y0, x1, y1) = _SMALL_FACE_PX / (box[2] - box[0]), box
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            box = x0 * scale, y0 * scale, x1 * scale, y1 * scale
        fit = aligner.initialize_fit(image, box)
        histograms.append(compute_histograms(fit))
        confidences.append(fit.confidence)
    # After a short training run few fits are confident, so the better half is always kept.
    samples = np.array(histograms)[np.array(confidences) >= min(_MIN_CONFIDENCE, float(np.median(confidences)))]
    mean = samples.mean(axis=0)
    component_count = min(len(samples) // _MIN_FACES_PER_COMPONENT, _MAX_COMPONENT_COUNT)
    components = np.linalg.svd(samples - mean, full_matrices=False).Vh[:component_count]
    write_array_file(path, SIGNATURE_BASIS_KEYS, (mean, components))


def _read_faces(data: TrainingData) -> Iterator[tuple[np.ndarray, Box]]:
    """Yield GENKI's faces, on which the signature's thresholds were chosen, or else the landmark-labeled ones."""
    directory = data.directory / CROP_TRAIN_DIRECTORIES[DatasetName.GENKI]
    if directory.exists():
        paths, labels = read_crop_labels(directory)
        yield from zip(map(read_gray, paths), map(tuple, labels["box"].tolist()), strict=True)
    else:
        yield from ((face.load_gray_image(), compute_bounding_box(face.points)) for face in data.faces)

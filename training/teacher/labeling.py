"""The labeling step: writes the labels of a teacher or of an existing cascade to a label file."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.core.processes import map_in_processes, run_tasks
from mvface.training.core.run_context import RunContext
from mvface.training.datasets.box_annotations import BoxAnnotatedImage
from mvface.training.datasets.label_file import write_label_file
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.readers import LabeledFace
from mvface.training.datasets.training_set import TrainingData
from mvface.training.geometry.distances import compute_interocular_distance
from mvface.training.geometry.shape_pca import compute_mean_shape
from mvface.training.recipe import TeacherRecipe
from mvface.training.teacher.network import VISIBLE_FLAG
from mvface.training.teacher.pseudo_labeling import MIN_FACE_SIZE_PX, Prediction, PseudoLabeler
from mvface.training.teacher.self_labeling import CascadeLabeler
from mvface.training.teacher.trainer import train_teacher

_BATCH_SIZE = 64
_PROCESS_COUNT = 6  # cropping on one core cannot keep a GPU busy


def create_teacher_labeler(run: RunContext, recipe: TeacherRecipe, data: TrainingData) -> PseudoLabeler:
    """Train the teacher with `recipe` on the human-labeled faces of `data`, or load its checkpoint."""
    mean_shape = compute_mean_shape([face.points for face in data.faces])
    augmenter = Augmenter(data.faces, DepthRegressor(data.faces), NegativeSampler(data.backgrounds, data.scenes))
    (teacher,) = run_tasks([partial(train_teacher, run, recipe, mean_shape, augmenter)], run.shares_gpu)
    return PseudoLabeler(teacher, mean_shape, run.device)


def label_images(
    run: RunContext,
    labeler: PseudoLabeler | CascadeLabeler,
    data: TrainingData,
    images: list[BoxAnnotatedImage],
    path: Path,
) -> None:
    """Pseudo-label the faces of `images`, and estimate which landmarks of the human-labeled faces are occluded.

    Args:
        run: The device and the progress display.
        labeler: A teacher, or an existing cascade.
        data: The human-labeled faces.
        images: The result of `TrainingData.read_images_without_landmarks`.
        path: The label file to write.
    """
    unflagged_faces = [face for face in data.faces if not face.has_occlusion_flags]
    faces = unflagged_faces + data.validation_faces
    predictions = _map_batches(run, "estimating occlusion", labeler.predict_labeled_faces, faces)
    _log_validation_error(run, data.validation_faces, predictions[len(unflagged_faces) :])
    human_labeled_faces = [
        replace(face, visible=prediction.flags[:, VISIBLE_FLAG])
        for face, prediction in zip(unflagged_faces, predictions, strict=False)
    ]

    candidates = [(image, box) for image in images for box in image.boxes if box.size_px >= MIN_FACE_SIZE_PX]
    results = _map_batches(run, "pseudo-labeling", labeler.label_faces, candidates)
    accepted_faces = [face for face in results if face is not None]
    write_label_file(path, data.directory, human_labeled_faces + accepted_faces)
    accepted_counts = Counter(face.dataset_name for face in accepted_faces)
    for name, count in Counter(image.dataset_name for image, _ in candidates).items():
        run.log_message(f"{name}: pseudo-labeled {accepted_counts[name]} of {count} faces")


def _map_batches[Item, Result](
    run: RunContext,
    description: str,
    process_batch: Callable[[Sequence[Item]], list[Result]],
    items: list[Item],
) -> list[Result]:
    """Return the results of `process_batch` for all `items`."""
    batches = [items[start : start + _BATCH_SIZE] for start in range(0, len(items), _BATCH_SIZE)]
    if run.shares_gpu:
        results = map_in_processes(process_batch, batches, _PROCESS_COUNT)
    else:
        results = [process_batch(batches[index]) for index in run.iterate_with_progress(description, len(batches))]
    return list(itertools.chain.from_iterable(results))


def _log_validation_error(run: RunContext, faces: list[LabeledFace], predictions: list[Prediction]) -> None:
    errors = [
        np.linalg.norm(prediction.points - face.points, axis=1).mean() / compute_interocular_distance(face.points)
        for face, prediction in zip(faces, predictions, strict=True)
        if face.dataset_name is DatasetName.ANNOTATION_FILES  # the eye distance vanishes in AFLW2000's profiles
    ]
    if errors:
        run.log_message(f"labeler: validation error {100 * np.mean(errors):.3f}% of eye distance")

"""Trains a complete model directory with the shipped recipe, from random weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mvface.alignment.cascade import Stage, fit_from_box
from mvface.attributes.head_pose import PoseModel
from mvface.detection.detector import Detector
from mvface.geometry.landmarks import compute_bounding_box
from mvface.geometry.pose_regions import RegionMap
from mvface.geometry.shape_model import ShapeModel
from mvface.model_bundle import DETECTOR_FILE
from mvface.training.attributes.components import train_optional_components
from mvface.training.attributes.head_pose import build_pose_model, build_region_map
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.cascade.annotation_bias import AnnotationBias, estimate_annotation_bias
from mvface.training.cascade.network import StageNetwork
from mvface.training.cascade.trainer import CascadeTrainer
from mvface.training.core.digest import hash_arrays
from mvface.training.core.processes import run_tasks
from mvface.training.core.run_context import RunContext
from mvface.training.datasets.box_annotations import hash_images
from mvface.training.datasets.readers import LabeledFace
from mvface.training.datasets.training_set import TrainingData
from mvface.training.detector.crop_sampler import CropSampler
from mvface.training.detector.trainer import train_detector
from mvface.training.export.bundle_writer import BundleWriter, create_bundle
from mvface.training.forests.trainer import train_forests
from mvface.training.geometry.shape_pca import build_shape_model
from mvface.training.recipe import Recipe
from mvface.training.signature_basis import add_signature_basis
from mvface.training.teacher.labeling import create_teacher_labeler, label_images
from mvface.training.teacher.pseudo_labeling import PseudoLabeler
from mvface.training.teacher.self_labeling import CascadeLabeler
from mvface.utils.onnx_session import open_session

_SHAPE_MODEL_SEED_KEY = "shape model"
_MIN_AUGMENTED_SHAPE_COUNT = 500
_MESH_PROCESS_COUNT = 12


class InitialModels(NamedTuple):
    """The initial detector's false positives, and the training tasks that can run beside the cascade's fine-tuning."""

    hard_negatives: list[np.ndarray]
    pending_tasks: list[Callable[[], Any]]


class BundleTrainer:
    """Trains every component on the human-labeled and the pseudo-labeled faces.

    Args:
        data: The training data.
        run: The output directory, seed and device.
        recipe: The hyperparameters.
        label_path: A label file. Without one, the labeling step runs first if `data` has unlabeled images.
    """

    def __init__(self, data: TrainingData, run: RunContext, recipe: Recipe, label_path: Path | None = None) -> None:
        self._data = data
        self._run = run
        self._recipe = recipe
        for message in data.describe_missing_datasets():
            run.log_message(message)
        faces = self._read_faces(label_path)
        process_count = _MESH_PROCESS_COUNT if run.uses_processes else 1
        depth_regressor = DepthRegressor(data.faces)
        negative_sampler = NegativeSampler(data.backgrounds, data.scenes)
        self._augmenter = Augmenter(faces, depth_regressor, negative_sampler, process_count)
        self._shape_model, self._region_map = self._build_shape_space()
        validation_augmenter = Augmenter(data.validation_faces, depth_regressor, negative_sampler)
        self._cascade = CascadeTrainer(run, recipe.cascade, self._shape_model, validation_augmenter)

    def train_bundle(self) -> None:
        """Train every component that has no complete checkpoint, and write the model directory."""
        run, shape_model, cascade = self._run, self._shape_model, self._cascade
        with create_bundle(run.output_directory) as bundle:
            hard_negatives, tasks = self._prepare_initial_models(bundle)
            bias = estimate_annotation_bias(self._augmenter.faces, cascade.stages, shape_model)
            stage_count = len(cascade.stages)
            tasks += [partial(self._fine_tune_stage, index, bias, hard_negatives) for index in range(stage_count)]
            networks = run_tasks(tasks, run.shares_gpu)[-stage_count:]
            stages = cascade.export_stages(networks, bundle.get_stage_paths(stage_count))
            bundle.register_stages(stages)
            bundle.write_shape_file(shape_model, self._region_map, self._build_pose_model(stages), bias.mean)
            bundle.record_recipe(self._recipe)
            add_signature_basis(self._data, bundle)
            train_optional_components(run, self._recipe.budget_scale, self._data.path, bundle)

    def _read_faces(self, label_path: Path | None) -> list[LabeledFace]:
        """Return the human-labeled faces, followed by any pseudo-labeled ones."""
        data, run, teacher_recipe = self._data, self._run, self._recipe.teacher
        if label_path is None:
            if not (images := data.read_images_without_landmarks()):
                return data.faces
            image_paths = [image.path.relative_to(data.directory).as_posix() for image in images]
            label_path = run.get_checkpoint_path("pseudo-labels.npz", teacher_recipe, hash_images(images), image_paths)
            if not label_path.exists():
                label_images(run, self._create_labeler(), data, images, label_path)
        faces = data.read_faces_with_pseudo_labels(label_path)
        run.log_message(f"read {len(faces) - len(data.faces)} pseudo-labeled faces from {label_path}")
        return faces

    def _create_labeler(self) -> PseudoLabeler | CascadeLabeler:
        return create_teacher_labeler(self._run, self._recipe.teacher, self._data)

    def _build_shape_space(self) -> tuple[ShapeModel, RegionMap]:
        """Augmented shapes add steep pitch, closed eyes and yawns to the labeled ones."""
        rng = self._run.create_rng(_SHAPE_MODEL_SEED_KEY)
        shapes = [face.points for face in self._data.faces]
        for _ in range(max(len(shapes), _MIN_AUGMENTED_SHAPE_COUNT)):
            shapes.append(self._augmenter.sample_pose(rng).points)
        shape_model = build_shape_model(shapes, self._recipe.mode_count)
        return shape_model, build_region_map(shape_model, self._data.faces)

    def _prepare_initial_models(self, bundle: BundleWriter) -> InitialModels:
        """Train the detector, forests and initial cascade."""
        run, recipe, shape_model, augmenter = self._run, self._recipe, self._shape_model, self._augmenter

        def train_detector_and_mine() -> list[np.ndarray]:
            self._train_detector(bundle.directory)
            detector = Detector(open_session(bundle.directory / DETECTOR_FILE))
            return augmenter.negative_sampler.mine_hard_negatives(detector)

        tasks: list[Callable[[], Any]] = [
            train_detector_and_mine,
            partial(train_forests, run, recipe.forests, shape_model, self._region_map, augmenter),
            partial(self._cascade.train_stages, augmenter),
        ]
        hard_negatives: list[np.ndarray]
        hard_negatives, forests, initial_stages = run_tasks(tasks, run.shares_gpu)
        bundle.write_forests(forests)
        self._cascade.set_initial_stages(initial_stages)
        return InitialModels(hard_negatives, [])

    def _train_detector(self, directory: Path, initial_path: Path | None = None) -> None:
        sampler = CropSampler(self._data, self._augmenter, self._shape_model.mean)
        train_detector(self._run, self._recipe.detector, sampler, directory / DETECTOR_FILE, initial_path)

    def _fine_tune_stage(self, index: int, bias: AnnotationBias, hard_negatives: list[np.ndarray]) -> StageNetwork:
        """Run the fine-tuning phases on stage `index`, which learns to reject the `hard_negatives` crops."""
        phases = []
        for phase in self._recipe.fine_tuning_phases:
            if phase.epoch_counts[index]:
                bias_px = bias.per_face_px if phase.removes_annotation_bias else None
                phases.append((phase, self._augmenter.copy_with_sampling(phase.sampling, bias_px, hard_negatives)))
        return self._cascade.fine_tune_stage(index, phases, hash_arrays(hard_negatives))

    def _build_pose_model(self, stages: list[Stage]) -> PoseModel:
        """Fit to the cascade's predictions as well as the labels, since predictions are the input at inference."""
        faces = [face for face in self._data.faces if face.has_pose]
        predicted_faces = []
        for face in faces:
            fit = fit_from_box(stages, self._shape_model, face.load_gray_image(), compute_bounding_box(face.points))
            predicted_faces.append(replace(face, points=fit.points))
        return build_pose_model(self._shape_model, faces + predicted_faces)

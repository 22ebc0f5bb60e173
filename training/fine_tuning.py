"""Continues training the detector and the cascade of an existing model directory."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from mvface.alignment.cascade import Stage
from mvface.attributes.head_pose import PoseModel
from mvface.geometry.pose_regions import RegionMap
from mvface.geometry.shape_model import ShapeModel
from mvface.model_bundle import DETECTOR_FILE
from mvface.training.core.base_models import load_base_models
from mvface.training.core.run_context import RunContext
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.training_set import TrainingData
from mvface.training.export.bundle_writer import BundleWriter
from mvface.training.geometry.shape_pca import GAP_PAIRS
from mvface.training.recipe import Recipe, StageRecipe
from mvface.training.teacher.self_labeling import CascadeLabeler
from mvface.training.train import BundleTrainer, InitialModels


class FineTuner(BundleTrainer):
    """Starts from the models in `base_directory`, and keeps their shape model and forests.

    It also keeps their pose model, unless `data` has AFLW2000's head pose labels.
    The other arguments are those of `BundleTrainer`. The base cascade labels the faces, so no teacher is trained.

    Raises:
        MvfaceError: `base_directory` cannot be loaded, or contains a paper's baseline.
    """

    def __init__(
        self, data: TrainingData, run: RunContext, recipe: Recipe, label_path: Path | None, base_directory: Path
    ) -> None:
        self._base_directory = base_directory
        self._base = load_base_models(base_directory)
        run = replace(run, data_digest=run.data_digest + self._base.model_hash)
        stages = tuple(StageRecipe(stage.width_px, epoch_count=0) for stage in self._base.stages)
        super().__init__(data, run, replace(recipe, cascade=replace(recipe.cascade, stages=stages)), label_path)

    def _create_labeler(self) -> CascadeLabeler:
        return CascadeLabeler(self._base)

    def _build_shape_space(self) -> tuple[ShapeModel, RegionMap]:
        return replace(self._base.shape, gap_pairs=GAP_PAIRS), self._base.regions

    def _prepare_initial_models(self, bundle: BundleWriter) -> InitialModels:
        bundle.copy_models(self._base_directory)
        bundle.record_base_recipe()
        self._cascade.import_stages(self._base.stages, bundle.get_stage_paths(len(self._base.stages)))
        hard_negatives = self._augmenter.negative_sampler.mine_hard_negatives(self._base.detector)
        train_detector = partial(self._train_detector, bundle.directory, self._base_directory / DETECTOR_FILE)
        return InitialModels(hard_negatives, [train_detector])

    def _build_pose_model(self, stages: list[Stage]) -> PoseModel:
        """Other faces have only a generic head's angles. The base's regression is valid, since the modes are kept."""
        if any(face.dataset_name is DatasetName.AFLW2000 for face in self._data.faces):
            return super()._build_pose_model(stages)
        return self._base.pose

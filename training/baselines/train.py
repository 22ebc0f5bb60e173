"""Trains a model directory for one of the papers' methods. Detection and confidence use the shipped models."""

import numpy as np

from mvface.training.attributes.head_pose import POSE_MODE_COUNT, build_pose_model, build_region_map
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.depth_regressor import DepthRegressor
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.baselines.cascade import BaselineCascadeTrainer
from mvface.training.baselines.recipes import BaselineCascadeRecipe, BaselineRecipe
from mvface.training.core.run_context import RunContext
from mvface.training.datasets.training_set import TrainingData
from mvface.training.export.bundle_writer import create_bundle
from mvface.training.forests.trainer import train_forests
from mvface.training.geometry.shape_pca import build_baseline_shape_model


def train_baseline(data: TrainingData, run: RunContext, recipe: BaselineRecipe) -> None:
    """Train `recipe` on the landmark-labeled faces of `data`, and write it to the output directory of `run`."""
    shapes = [face.points for face in data.faces]
    if isinstance(recipe, BaselineCascadeRecipe):
        model = build_baseline_shape_model(shapes, recipe.variance_fraction, min_mode_count=POSE_MODE_COUNT)
    else:
        model = build_baseline_shape_model(shapes, 0, min_mode_count=recipe.forests.levels[-1].mode_count)
    run.log_message(f"the shape model has {len(model.modes)} modes")
    region_map = build_region_map(model, data.faces)
    depth_regressor = DepthRegressor(data.faces)
    negative_sampler = NegativeSampler([], [])  # the papers use neither negatives nor occluders
    augmenter = Augmenter(data.faces, depth_regressor, negative_sampler)

    with create_bundle(run.output_directory) as bundle:
        if isinstance(recipe, BaselineCascadeRecipe):
            validation_augmenter = Augmenter(data.validation_faces, depth_regressor, negative_sampler)
            trainer = BaselineCascadeTrainer(run, recipe, model, augmenter, validation_augmenter)
            stages, error_by_step_size = trainer.train_stages(bundle.get_stage_paths(recipe.stage_count))
            run.log_message(f"step size {stages[0].step_size}")
            bundle.register_stages(stages)
            bundle.record_step_size_errors(error_by_step_size)
        else:
            bundle.write_forests(train_forests(run, recipe.forests, model, region_map, augmenter))
        pose_model = build_pose_model(model, data.faces)
        bundle.write_shape_file(model, region_map, pose_model, annotation_bias=np.zeros_like(model.mean))
        bundle.mark_as_baseline()
        bundle.record_recipe(recipe)

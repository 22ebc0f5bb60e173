"""Algorithm 1 of the SMR paper: one regressor per stage, trained on noisy copies of the preceding stages' output."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mvface.alignment.cascade import Stage
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.shape_model import ShapeModel
from mvface.imaging.patches import PatchLayout
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.baselines.networks import HogRegressor, SmrNetwork
from mvface.training.baselines.recipes import BaselineCascadeRecipe, RegressorType
from mvface.training.cascade.examples import (
    Example,
    apply_updates,
    build_batch,
    compute_mean_error,
    compute_residual_covariance,
    compute_target_updates,
    create_example,
    refine_examples,
)
from mvface.training.core.files import write_atomically
from mvface.training.core.optimizers import OptimizerConfig
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_loop import seed_torch, train_network
from mvface.training.export.float_onnx import export_onnx
from mvface.training.geometry.ridge import solve_ridge
from mvface.utils.onnx_session import open_session

_INITIALIZATION_SEED_KEY = "starts"
_STAGE_SEED_KEY = "stage {stage_number}"
_STEP_SIZES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2)
_RIDGE_PENALTIES = (3e-4, 1e-3, 3e-3, 1e-2)
_MAX_BOX_NOISE = 0.05
_GRAM_CHUNK_SIZE = 2048
_HOG_BATCH_SIZE = 2  # small enough for the gradient maps to stay in the CPU cache


def create_smr_optimizer(network: nn.Module) -> OptimizerConfig:
    """Return the paper's optimizer for `network`: Adam, with the learning rate reduced by 10% every 5000 steps."""
    return OptimizerConfig([torch.optim.Adam(network.parameters(), fused=True)], lambda step, _: 0.9 ** (step // 5000))


def compute_mahalanobis_loss(residuals: Tensor, precision: Tensor) -> Tensor:
    """Return the mean squared Mahalanobis norm of `residuals`. With an identity `precision`, this is the L2 loss."""
    return ((residuals @ precision) * residuals).sum(dim=1).mean()


class BaselineCascadeTrainer:
    """Trains SMR or SDM on unaugmented faces and their mirror images.

    Args:
        run: The seed, device and checkpoint directory.
        recipe: The hyperparameters.
        model: The shape model.
        augmenter: Provides the training faces.
        validation_augmenter: Provides the held-out faces.
    """

    def __init__(
        self,
        run: RunContext,
        recipe: BaselineCascadeRecipe,
        model: ShapeModel,
        augmenter: Augmenter,
        validation_augmenter: Augmenter,
    ) -> None:
        self._run = run
        self._recipe = recipe
        self._model = model
        self._examples = self._create_examples(augmenter)
        self._validation_examples = self._create_examples(validation_augmenter)

    def train_stages(self, paths: list[Path]) -> tuple[list[Stage], dict[float, float]]:
        """Train and export one stage to each of `paths`.

        Returns:
            The stages with the best step size, and the validation error in face widths for each step size.
        """
        recipe, model = self._recipe, self._model
        examples, validation_examples = self._examples, self._validation_examples
        stages = []
        network: SmrNetwork | HogRegressor | None = None
        for stage_number, path in enumerate(paths, 1):
            covariance = compute_residual_covariance(examples)
            if recipe.regressor is RegressorType.CNN:
                network = self._train_cnn(stage_number, examples, covariance, previous_network=network)
            else:
                network = self._train_hog_regressor(stage_number, examples, covariance, validation_examples)
            inputs = {"windows": torch.from_numpy(network.layout.allocate_patches(LANDMARK_COUNT))}
            export_onnx(network, inputs, ["update"], path)
            stage = Stage(open_session(path), recipe.width_px, recipe.training_step_size, network.layout)
            stages.append(stage)
            validation_examples = refine_examples(validation_examples, [stage], model)
            error_percent = 100 * compute_mean_error(validation_examples, model)
            self._run.log_message(f"stage {stage_number}: validation error {error_percent:.3f}% of face width")
            if stage_number < len(paths):
                examples = refine_examples(examples, [stage], model)  # without the noise, which would accumulate
        return self._select_step_size(stages)

    def _select_step_size(self, stages: list[Stage]) -> tuple[list[Stage], dict[float, float]]:
        cascade_by_step_size, error_by_step_size = {}, {}
        for step_size in _STEP_SIZES:
            cascade = [replace(stage, step_size=step_size) for stage in stages]
            refined = refine_examples(self._validation_examples, cascade, self._model)
            cascade_by_step_size[step_size] = cascade
            error_by_step_size[step_size] = compute_mean_error(refined, self._model)
        return cascade_by_step_size[min(_STEP_SIZES, key=error_by_step_size.__getitem__)], error_by_step_size

    def _create_examples(self, augmenter: Augmenter) -> list[Example]:
        recipe = self._recipe
        rng = self._run.create_rng(_INITIALIZATION_SEED_KEY, augmenter.digest)
        poses = augmenter.list_unaugmented_poses()
        indices = rng.permutation(len(poses))[: recipe.epoch_count * recipe.batches_per_epoch * recipe.batch_size]
        return [
            create_example(augmenter.render_sample(poses[index], rng), self._model, rng, _MAX_BOX_NOISE, 0)
            for index in indices
        ]

    def _generate_batches(
        self, examples: list[Example], covariance: np.ndarray, rng: np.random.Generator
    ) -> Iterator[list[Example]]:
        """Yield one epoch of virtual samples: `examples` with Gaussian noise of `covariance` in their estimates."""
        recipe = self._recipe
        cholesky_factor = np.linalg.cholesky(covariance)
        order = np.resize(rng.permutation(len(examples)), (recipe.batches_per_epoch, recipe.batch_size))
        for indices in order:
            noise = rng.standard_normal((len(indices), len(covariance))) @ cholesky_factor.T
            yield apply_updates([examples[index] for index in indices], noise.astype(np.float32))

    def _extract_patches(self, examples: list[Example], layout: PatchLayout) -> Tensor:
        params = np.array([example.estimate for example in examples])
        return build_batch(examples, params, self._model, self._recipe.width_px, layout).patches

    def _get_checkpoint_path(self, stage_number: int) -> Path:
        return self._run.get_checkpoint_path(f"baseline-stage{stage_number}.pt", self._recipe)

    def _train_cnn(
        self, stage_number: int, examples: list[Example], covariance: np.ndarray, previous_network: nn.Module | None
    ) -> SmrNetwork:
        recipe, device = self._recipe, self._run.device
        seed_key = _STAGE_SEED_KEY.format(stage_number=stage_number)
        seed_torch(self._run.create_rng(seed_key))
        network = SmrNetwork(np.sqrt(np.diag(covariance))).to(memory_format=torch.channels_last)
        if previous_network is not None:
            network.load_state_dict(previous_network.state_dict())
        precision = np.linalg.inv(covariance) if recipe.uses_mahalanobis_loss else np.eye(len(covariance))
        precision /= np.trace(precision @ covariance)  # normalizes the logged loss; Adam is invariant to the scale

        def generate_batches(epoch: int) -> Iterator[tuple[Tensor, Tensor]]:
            for batch in self._generate_batches(examples, covariance, self._run.create_rng(seed_key, epoch)):
                patches = self._extract_patches(batch, network.layout)
                yield patches.to(device), torch.from_numpy(compute_target_updates(batch)).to(device)

        def compute_loss(patches: Tensor, targets: Tensor) -> Tensor:
            residuals = network(patches) - targets
            return compute_mahalanobis_loss(residuals, residuals.new_tensor(precision))

        train_network(
            network,
            generate_batches,
            compute_loss,
            create_optimizers=create_smr_optimizer,
            run=self._run,
            description=f"stage {stage_number}",
            seed_key=seed_key,
            checkpoint_path=self._get_checkpoint_path(stage_number),
            epoch_count=recipe.epoch_count,
            steps_per_epoch=recipe.batches_per_epoch,
            learning_rate=recipe.learning_rate,
        )
        return network

    def _train_hog_regressor(
        self, stage_number: int, examples: list[Example], covariance: np.ndarray, validation_examples: list[Example]
    ) -> HogRegressor:
        network = HogRegressor(len(covariance))
        checkpoint_path = self._get_checkpoint_path(stage_number)
        if not checkpoint_path.exists():
            rng = self._run.create_rng(_STAGE_SEED_KEY.format(stage_number=stage_number))
            virtual_samples = []
            for _ in range(self._recipe.epoch_count):
                for batch in self._generate_batches(examples, covariance, rng):
                    virtual_samples += batch
            weights = self._fit_hog_weights(network, virtual_samples, validation_examples, f"stage {stage_number}")
            with write_atomically(checkpoint_path) as temporary_path:
                torch.save({"bias": torch.tensor(weights[0]), "weight": torch.tensor(weights[1:].T)}, temporary_path)
        network.head.load_state_dict(torch.load(checkpoint_path, weights_only=True))
        return network

    def _fit_hog_weights(
        self, network: HogRegressor, examples: list[Example], validation_examples: list[Example], description: str
    ) -> np.ndarray:
        """Return the ridge solution, bias first, for the penalty with the lowest validation error."""

        def compute_inputs(chunk: list[Example]) -> np.ndarray:
            batches = self._extract_patches(chunk, network.layout).split(_HOG_BATCH_SIZE, dim=1)
            features = torch.cat([network.compute_features(patches) for patches in batches])
            return np.c_[np.ones(len(chunk), np.float32), features.numpy()]

        input_count = 1 + network.head.in_features
        gram = np.zeros((input_count, input_count))
        cross_products = np.zeros((input_count, network.head.out_features))
        for index in self._run.iterate_with_progress(description, math.ceil(len(examples) / _GRAM_CHUNK_SIZE)):
            chunk = examples[index * _GRAM_CHUNK_SIZE : (index + 1) * _GRAM_CHUNK_SIZE]
            inputs = compute_inputs(chunk)
            gram += inputs.T @ inputs
            cross_products += inputs.T @ compute_target_updates(chunk)

        inputs, targets = compute_inputs(validation_examples), compute_target_updates(validation_examples)
        solutions = (solve_ridge(gram, cross_products, penalty) for penalty in _RIDGE_PENALTIES)
        return min(solutions, key=lambda weights: np.linalg.norm(inputs @ weights - targets, axis=1).mean())

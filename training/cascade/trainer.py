"""Trains the cascade stage by stage, each on the residuals of the preceding stages."""

import copy
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from mvface.alignment.cascade import Stage, build_stage_inputs
from mvface.geometry.shape_model import ShapeModel
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.cascade.examples import (
    Example,
    StageBatch,
    compute_mean_error,
    compute_residual_covariance,
    create_example,
    refine_examples,
    select_step_size,
)
from mvface.training.cascade.export import export_stage
from mvface.training.cascade.importer import import_stage
from mvface.training.cascade.network import StageNetwork
from mvface.training.cascade.perturbation import VirtualSampler
from mvface.training.core.batch_loader import Batch, BatchLoader, get_shard_count
from mvface.training.core.optimizers import create_muon_optimizers
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_loop import seed_torch, train_network
from mvface.training.recipe import CascadeRecipe, TrainingPhase
from mvface.utils.onnx_session import open_session

_VALIDATION_SEED_KEY = "cascade validation"
_STAGE_SEED_KEY = "{phase_name} stage {stage_number}"
_INITIAL_PHASE_NAME = "training"  # also a seed key
_NEGATIVE_FRACTION = 0.08
_MAX_VALIDATION_EXAMPLE_COUNT = 1500
_STEP_SIZES = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2)


class InitialStage(NamedTuple):
    """A stage of the initial cascade, in a form that can pass between processes.

    Attributes:
        network: The float network.
        covariance: The covariance of the residuals that the stage receives.
        onnx_model: The contents of the exported file.
        step_size: The factor on its update.
    """

    network: StageNetwork
    covariance: np.ndarray
    onnx_model: bytes
    step_size: float


class CascadeTrainer:
    """Call `train_stages` or `import_stages`, then `fine_tune_stage` for each stage in any order, then `export_stages`.

    If `train_stages` runs in another process, pass its result to `set_initial_stages`.

    Args:
        run: The seed, device and checkpoint directory.
        recipe: The stages and their initial training.
        model: The shape model.
        validation_augmenter: Samples the held-out faces.

    Attributes:
        stages: The exported stages of the initial cascade.
    """

    def __init__(
        self, run: RunContext, recipe: CascadeRecipe, model: ShapeModel, validation_augmenter: Augmenter
    ) -> None:
        self._run = run
        self._recipe = recipe
        self._model = model
        self.stages: list[Stage] = []
        self._networks: list[StageNetwork] = []
        self._covariances: list[np.ndarray] = []

        # Residuals and step sizes come from held-out faces, since the error on training faces is optimistic.
        rng = run.create_rng(_VALIDATION_SEED_KEY)
        count = max(min(recipe.faces_per_epoch // 2, _MAX_VALIDATION_EXAMPLE_COUNT), 2 * len(model.modes))
        self._validation_examples = [
            create_example(validation_augmenter.sample_face(rng), model, rng) for _ in range(count)
        ]
        # The quantization ranges must also cover distant initializations and negatives.
        negatives = [create_example(validation_augmenter.sample_negative(rng), model, rng) for _ in range(count // 8)]
        self._calibration_outliers = self._validation_examples[: count // 8] + negatives

    def train_stages(self, augmenter: Augmenter) -> list[InitialStage]:
        """Train the initial cascade on samples from `augmenter`, and fill `stages`."""
        initial_stages = []
        recipe, validation_examples = self._recipe, self._validation_examples
        epoch_counts = tuple(stage.epoch_count for stage in recipe.stages)
        phase = TrainingPhase(_INITIAL_PHASE_NAME, epoch_counts, recipe.learning_rate)
        for index, stage_recipe in enumerate(recipe.stages):
            covariance = compute_residual_covariance(validation_examples)
            self._covariances.append(covariance)
            seed_torch(self._run.create_rng(phase.name, index))
            network = StageNetwork(self._model, np.sqrt(np.diag(covariance)), stage_recipe.width_px)
            if self._networks:  # the same task at a coarser scale is a far better initialization than random weights
                network.load_state_dict(self._networks[-1].state_dict())
            settings = replace(recipe, stages=recipe.stages[: index + 1]), len(self._model.modes), augmenter.digest
            checkpoint_path = self._run.get_checkpoint_path(f"stage{index + 1}.pt", settings)
            self._train_phase(network, index, phase, augmenter, checkpoint_path)
            with tempfile.TemporaryDirectory() as directory:
                path = Path(directory, "stage.onnx")
                stage, validation_examples = self._export_stage(network, index, path, validation_examples)
                initial_stages.append(InitialStage(network, covariance, path.read_bytes(), stage.step_size))
            self._networks.append(network)
            self.stages.append(stage)
        return initial_stages

    def import_stages(self, stages: Sequence[Stage], paths: list[Path]) -> None:
        """Use `stages`, which were loaded from the ONNX files `paths`, as the initial cascade."""
        self.stages, examples = list(stages), self._validation_examples
        for stage, path in zip(stages, paths, strict=True):
            covariance = compute_residual_covariance(examples)
            network = StageNetwork(self._model, np.sqrt(np.diag(covariance)), stage.width_px)
            self._covariances.append(covariance)
            self._networks.append(import_stage(network, self._build_calibration_inputs(examples, stage.width_px), path))
            examples = refine_examples(examples, [stage], self._model)

    def set_initial_stages(self, initial_stages: list[InitialStage]) -> None:
        """Replace the initial cascade with `initial_stages`, the result of `train_stages`."""
        self._networks = [stage.network for stage in initial_stages]
        self._covariances = [stage.covariance for stage in initial_stages]
        self.stages = []
        for stage, stage_recipe in zip(initial_stages, self._recipe.stages, strict=True):
            with tempfile.TemporaryDirectory() as directory:
                path = Path(directory, "stage.onnx")
                path.write_bytes(stage.onnx_model)
                self.stages.append(Stage(open_session(path), stage_recipe.width_px, stage.step_size))

    def fine_tune_stage(
        self, index: int, phases: list[tuple[TrainingPhase, Augmenter]], hard_negatives_digest: str
    ) -> StageNetwork:
        """Return a copy of stage `index`, trained further on each of `phases` with its augmenter.

        `hard_negatives_digest` identifies the augmenters' hard negatives in the checkpoint keys.
        """
        network = copy.deepcopy(self._networks[index])
        settings: list[object] = [self._recipe, len(self._model.modes), hard_negatives_digest]
        for phase, augmenter in phases:
            settings += [replace(phase, epoch_counts=phase.epoch_counts[index : index + 1]), augmenter.digest]
            if phase.widens_network:
                seed_torch(self._run.create_rng(phase.name, index))
                network = network.create_widened_copy()
            checkpoint_path = self._run.get_checkpoint_path(f"{phase.name}{index + 1}.pt", settings)
            self._train_phase(network, index, phase, augmenter, checkpoint_path)
        return network

    def export_stages(self, networks: list[StageNetwork], paths: list[Path]) -> list[Stage]:
        """Write `networks` to `paths`, and return them as stages with their best step sizes."""
        stages, validation_examples = [], self._validation_examples
        for index, (network, path) in enumerate(zip(networks, paths, strict=True)):
            stage, validation_examples = self._export_stage(network, index, path, validation_examples)
            stages.append(stage)
        return stages

    def _train_phase(
        self, network: StageNetwork, index: int, phase: TrainingPhase, augmenter: Augmenter, checkpoint_path: Path
    ) -> None:
        recipe, model = self._recipe, self._model
        width_px = recipe.stages[index].width_px
        initialization_weights = phase.sampling.initialization_weights if index else None
        seed_key = _STAGE_SEED_KEY.format(phase_name=phase.name, stage_number=index + 1)
        shard_count = get_shard_count(recipe.faces_per_epoch)
        faces_per_shard = recipe.faces_per_epoch // shard_count

        def sample_example(rng: np.random.Generator) -> Example:
            is_negative = rng.random() < _NEGATIVE_FRACTION
            sample = augmenter.sample_negative(rng) if is_negative else augmenter.sample_face(rng)
            return create_example(sample, model, rng)

        def generate_shard(rng: np.random.Generator) -> Generator[Batch, np.ndarray]:
            examples = [sample_example(rng) for _ in range(faces_per_shard)]
            examples = refine_examples(examples, self.stages[:index], model)
            sampler = VirtualSampler(model, examples, self._covariances[index], width_px, initialization_weights)
            for batch in sampler.generate_batches(recipe.samples_per_face, recipe.batch_size, rng):
                sampler.record_updates((yield [tensor.numpy() for tensor in batch]))

        loader = BatchLoader(self._run, seed_key, generate_shard, shard_count)
        latest_update: Tensor

        def compute_loss(*tensors: Tensor) -> Tensor:
            nonlocal latest_update
            batch = StageBatch(*tensors)
            update, logits = network(batch.patches, batch.params)
            latest_update = update.detach()
            return network.compute_loss(batch, update, logits)

        def generate_batches(epoch: int) -> Iterator[list[Tensor]]:
            for batch in loader.generate_batches(epoch):
                yield batch
                loader.feedback = latest_update.numpy(force=True)

        with closing(loader):
            train_network(
                network,
                generate_batches,
                compute_loss,
                create_optimizers=create_muon_optimizers,
                run=self._run,
                description=f"{phase.name} stage {index + 1}",
                seed_key=seed_key,
                checkpoint_path=checkpoint_path,
                epoch_count=phase.epoch_counts[index],
                steps_per_epoch=shard_count * (faces_per_shard * recipe.samples_per_face // recipe.batch_size),
                learning_rate=phase.learning_rate,
            )

    def _export_stage(
        self, network: StageNetwork, index: int, path: Path, validation_examples: list[Example]
    ) -> tuple[Stage, list[Example]]:
        """Return the exported stage with its best step size, and `validation_examples` refined by it."""
        width_px = self._recipe.stages[index].width_px
        export_stage(network, self._build_calibration_inputs(validation_examples, width_px), path)
        stage = Stage(open_session(path), width_px, 1.0)
        stage, validation_examples = select_step_size(stage, _STEP_SIZES, validation_examples, self._model)
        error_percent = 100 * compute_mean_error(validation_examples, self._model)
        self._run.log_message(
            f"stage {index + 1}: step size {stage.step_size}, validation error {error_percent:.3f}% of face width"
        )
        return stage, validation_examples

    def _build_calibration_inputs(self, examples: list[Example], width_px: int) -> dict[str, np.ndarray]:
        estimates = [(example.roi, example.estimate) for example in examples + self._calibration_outliers]
        return build_stage_inputs(self._model, estimates, width_px)

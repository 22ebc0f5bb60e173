"""Trains, calibrates and exports the action unit classifier."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mvface.errors import DataError
from mvface.model_bundle import ACTION_UNITS_KEYS, ModelBundle
from mvface.training.attributes.action_units.calibration import fit_calibration
from mvface.training.attributes.action_units.cells import CELL_WEIGHTS
from mvface.training.attributes.action_units.examples import ExampleGenerator, Examples
from mvface.training.attributes.action_units.network import ActionUnitNetwork, Standardizer
from mvface.training.attributes.action_units.recipe import ActionUnitRecipe
from mvface.training.attributes.action_units.sources import SourceFace, read_source_faces
from mvface.training.core.batch_loader import get_shard_count, shuffle_into_batches
from mvface.training.core.digest import hash_arrays
from mvface.training.core.files import write_atomically
from mvface.training.core.optimizers import OptimizerConfig, compute_lr_multiplier
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_loop import seed_torch, train_network
from mvface.training.datasets.action_unit_labels import UNKNOWN
from mvface.training.datasets.layout import DatasetName
from mvface.training.datasets.readers import hash_labels
from mvface.training.evaluation.metrics import compute_f1, compute_mean
from mvface.training.export.array_file import write_array_file

_SEED_KEY = "action units"
_EXAMPLE_FRACTION_BY_DATASET = {
    DatasetName.CKPLUS: 0.48,
    DatasetName.GENKI: 0.19,
    DatasetName.POINTING04: 0.14,
    DatasetName.COLUMBIA: 0.05,
    DatasetName.BLINKS: 0.04,
    DatasetName.MASKS: 0.045,
    DatasetName.YAWDD: 0.03,
    DatasetName.SUNGLASSES: 0.025,
}
_PEAK_FRAME_WEIGHT = 3.0  # relative to a neutral frame of CK+, since a person's neutral frames are nearly identical
_MAX_FRONTAL_ANGLES_DEG = (25, 30)  # pitch, yaw
_MIN_NEUTRAL_EXAMPLE_COUNT = 4


def train_action_units(
    run: RunContext, recipe: ActionUnitRecipe, data_directory: Path, models: ModelBundle, path: Path
) -> None:
    """Train the classifier on every person, calibrate it by cross-validation over persons, and export it.

    Args:
        run: The seed, device and checkpoint directory.
        recipe: The hyperparameters.
        data_directory: Contains the labels that `has_action_units_labels` requires, and any optional datasets.
        models: Its fits are the classifier's inputs, as at inference.
        path: The `.npz` file to write.

    Raises:
        DataError: CK+ has fewer usable persons than `recipe.fold_count`.
    """
    sources = []
    for name in _EXAMPLE_FRACTION_BY_DATASET:
        rng = run.create_rng(_SEED_KEY, name.value)
        sources += read_source_faces(data_directory, name, recipe.max_faces_per_dataset, models, rng)
    person_count = len({source.person_key for source in sources if source.face.dataset_name is DatasetName.CKPLUS})
    if person_count < recipe.fold_count:
        raise DataError(
            f"training action units needs CK+ faces of {recipe.fold_count} persons; {data_directory} has {person_count}"
        )
    examples = _load_examples(run, recipe, sources, data_directory, models)
    trainer = _ClassifierTrainer(run, recipe, sources, examples)
    slopes, offsets = trainer.calibrate_logits(trainer.predict_held_out_logits())
    model = trainer.train_fold(None).convert_to_model(trainer.standardizer, slopes, offsets)
    write_array_file(path, ACTION_UNITS_KEYS, model)


def _load_examples(
    run: RunContext, recipe: ActionUnitRecipe, sources: list[SourceFace], data_directory: Path, models: ModelBundle
) -> Examples:
    """Generate the examples in shards, each of which is a checkpoint."""
    dataset_names = np.array([source.face.dataset_name.value for source in sources])
    has_active_unit = np.array([1 in source.labels for source in sources])
    weights = np.where(has_active_unit & (dataset_names == DatasetName.CKPLUS.value), _PEAK_FRAME_WEIGHT, 1)
    for name, fraction in _EXAMPLE_FRACTION_BY_DATASET.items():
        is_member = dataset_names == name.value
        weights[is_member] = fraction * weights[is_member] / weights[is_member].sum()
    digests = (
        hash_labels([source.face for source in sources]),
        hash_arrays([CELL_WEIGHTS, weights, *(source.labels for source in sources)]),
    )
    shard_count = get_shard_count(recipe.example_count)
    generator, shards = None, []
    for index in run.iterate_with_progress("action unit examples", shard_count):
        path = run.get_checkpoint_path(f"action-unit-examples{index}.npz", recipe.example_count, digests)
        if not path.exists():
            generator = generator or ExampleGenerator(sources, data_directory, models)
            rng = run.create_rng(_SEED_KEY, "examples", index)
            source_indices = rng.choice(len(sources), recipe.example_count // shard_count, p=weights / weights.sum())
            with write_atomically(path) as temporary_path:
                np.savez(temporary_path, *generator.generate_examples(source_indices, rng))
        with np.load(path) as archive:
            shards.append(list(archive.values()))
    return Examples(*map(np.concatenate, zip(*shards, strict=True)))


class _ClassifierTrainer:
    """Trains networks on `examples`, whose `source_indices` refer to `sources`."""

    def __init__(
        self, run: RunContext, recipe: ActionUnitRecipe, sources: list[SourceFace], examples: Examples
    ) -> None:
        self._run = run
        self._recipe = recipe
        self._examples = examples
        self._digest = hash_arrays(examples)
        self._dataset_names = np.array([source.face.dataset_name.value for source in sources])[examples.source_indices]
        # Consecutive persons of a dataset go to different folds.
        persons = [f"{source.face.dataset_name} {source.person_key}" for source in sources]
        self._person_indices = np.unique(persons, return_inverse=True)[1][examples.source_indices]
        self._folds = self._person_indices % recipe.fold_count
        self.standardizer = Standardizer.from_features(examples.features)
        self._features = torch.from_numpy(self.standardizer.standardize_features(examples.features))

    def predict_held_out_logits(self) -> np.ndarray:
        """Return each example's logits, from a network that did not train on the example's person."""
        logits = np.zeros(self._examples.labels.shape)
        for fold in range(self._recipe.fold_count):
            network = self.train_fold(fold)
            with torch.no_grad():
                logits[self._folds == fold] = network(self._features[self._folds == fold]).numpy()
        return logits

    def calibrate_logits(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes and offsets that calibrate the held-out `logits` on CK+, weighting its frames equally."""
        _, labels, is_visible, _, source_indices = self._examples
        is_used = is_visible & (labels != UNKNOWN) & (self._dataset_names == DatasetName.CKPLUS.value)[:, None]
        weights = is_used / np.bincount(source_indices)[source_indices, None]
        slopes, offsets = fit_calibration(logits, labels, weights)
        is_predicted, is_expected = is_used & (slopes * logits + offsets > 0), is_used & (labels == 1)
        mean_f1 = compute_mean(map(compute_f1, is_predicted.T, is_expected.T, strict=True))
        self._run.log_message(f"action units: mean F1 {mean_f1:.3f} on augmented faces of held-out persons")
        return slopes, offsets

    def train_fold(self, held_out_fold: int | None) -> ActionUnitNetwork:
        """Return a network trained on all persons except those of `held_out_fold`."""
        run, recipe = self._run, self._recipe
        seed_key = f"{_SEED_KEY} {held_out_fold}"
        is_training = self._folds != held_out_fold
        neutral_means, mean_indices = self._compute_neutral_means(is_training)
        labels = torch.from_numpy(self._examples.labels)
        batch_size = min(recipe.batch_size, int(is_training.sum()))

        def generate_batches(epoch: int) -> Iterator[list[Tensor]]:
            example_indices = torch.from_numpy(np.flatnonzero(is_training))
            for (indices,) in shuffle_into_batches([example_indices], batch_size, run.create_rng(seed_key, epoch)):
                features = self._features[indices]
                if len(neutral_means):
                    features += _sample_identity_offsets(neutral_means, mean_indices[indices])
                features += recipe.feature_noise_std * torch.randn_like(features[:, :1])
                yield [features.to(run.device), labels[indices].to(run.device)]

        def create_optimizers(network: ActionUnitNetwork) -> OptimizerConfig:
            optimizer = torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
            return OptimizerConfig([optimizer], compute_lr_multiplier)

        seed_torch(run.create_rng(seed_key))
        network = ActionUnitNetwork(recipe.hidden_unit_count)
        train_network(
            network,
            generate_batches,
            network.compute_loss,
            create_optimizers=create_optimizers,
            run=run,
            description="action units" if held_out_fold is None else f"action units, fold {held_out_fold + 1}",
            seed_key=seed_key,
            checkpoint_path=run.get_checkpoint_path("action-units.pt", recipe, held_out_fold, self._digest),
            epoch_count=recipe.epoch_count,
            steps_per_epoch=int(is_training.sum()) // batch_size,
            learning_rate=recipe.learning_rate,
        )
        return network

    def _compute_neutral_means(self, is_training: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the (persons, 1, features) means of frontal neutral faces, and each example's index there, or -1."""
        _, labels, is_visible, poses_deg, _ = self._examples
        is_neutral = is_training & is_visible.all(axis=1) & (labels != 1).all(axis=1)
        is_neutral &= (labels == UNKNOWN).sum(axis=1) <= 1  # slightly parted lips leave unit 25 unknown
        is_neutral &= (np.abs(poses_deg[:, :2]) < _MAX_FRONTAL_ANGLES_DEG).all(axis=1)
        is_neutral &= self._dataset_names != DatasetName.COLUMBIA.value  # most of its lower faces are blanked out
        persons = np.flatnonzero(np.bincount(self._person_indices[is_neutral]) >= _MIN_NEUTRAL_EXAMPLE_COUNT)
        means = torch.empty(len(persons), 1, self._features.shape[2])
        mean_indices = torch.full((len(labels),), -1)
        for index, person in enumerate(persons):
            is_person = self._person_indices == person
            means[index], mean_indices[is_person] = self._features[is_person & is_neutral].mean(dim=(0, 1)), index
        return means, mean_indices


def _sample_identity_offsets(neutral_means: Tensor, mean_indices: Tensor) -> Tensor:
    """Return offsets that move each example part of the way from its person's neutral face to a random person's.

    This transfers CK+'s expressions to other persons and cameras, so the network cannot infer labels from the dataset.
    """
    other_means = neutral_means[torch.randint(len(neutral_means), mean_indices.shape)]
    fractions = torch.rand(mean_indices.shape) * (mean_indices >= 0)
    return fractions[:, None, None] * (other_means - neutral_means[mean_indices])

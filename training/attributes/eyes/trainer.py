"""Trains and exports the eye network, on whichever labels the data directory has."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mvface.attributes.eye_network import EYE_CROPPER, GEOMETRY_COLUMN_COUNT, OPEN, OUTPUT_ERROR
from mvface.model_bundle import ModelBundle
from mvface.training.attributes.eyes.annotations import hash_annotations, read_eye_annotations, read_textures
from mvface.training.attributes.eyes.atlases import read_atlas_tiles
from mvface.training.attributes.eyes.network import CropNetwork
from mvface.training.attributes.eyes.sampler import EyeSampler
from mvface.training.attributes.eyes.state_examples import create_state_examples
from mvface.training.attributes.eyes.state_head import ExportedEyeNetwork, train_state_head
from mvface.training.attributes.eyes.tiles import EyeAnnotation, extract_tiles
from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.core.batch_loader import Batch, BatchLoader, get_shard_count, shuffle_into_batches
from mvface.training.core.digest import hash_arrays
from mvface.training.core.files import write_atomically
from mvface.training.core.optimizers import create_muon_optimizers
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_loop import seed_torch, train_network
from mvface.training.datasets.layout import DatasetName
from mvface.training.export.float_onnx import export_onnx

_SEED_KEY, _STATE_SEED_KEY = "gaze", "eye state"
_HELD_OUT_STRIDE = 5  # the crop network memorizes `lids`, so one face in this many is kept for the state head
_EXAMPLES_PER_FACE_RANGE = (2, 24)
# The relative frequency of each source in the state head's examples. The labels of the others come from the fit.
_STATE_SOURCE_WEIGHTS = {
    DatasetName.LIDS: 30,
    DatasetName.BLINKS: 20,
    DatasetName.ANNOTATION_FILES: 15,
    DatasetName.AFLW2000: 15,
    DatasetName.POINTING04: 8,
    DatasetName.COLUMBIA: 5,
    DatasetName.SUNGLASSES: 5,
}


@dataclass(frozen=True)
class EyeRecipe:
    """The eye network.

    Attributes:
        epoch_count: The number of epochs, each with new examples.
        eyes_per_epoch: The number of examples that an epoch generates.
        variant_count: The photometric variants of each example, which cost far less to generate than it does.
        batch_size: Examples in each step.
        learning_rate: The peak learning rate.
        state_examples_per_source: About how many examples each dataset gives the state head.
    """

    epoch_count: int = 40
    eyes_per_epoch: int = 24000
    variant_count: int = 3
    batch_size: int = 256
    learning_rate: float = 6e-3
    state_examples_per_source: int = 3000

    def scale_budget(self, budget_scale: float) -> EyeRecipe:
        """Return a recipe for the same network, trained on about `budget_scale` times as many examples."""
        eye_count = max(round(budget_scale * self.epoch_count * self.eyes_per_epoch), 2 * self.batch_size)
        epoch_count = max(round(eye_count / self.eyes_per_epoch), 1)
        state_example_count = max(round(min(budget_scale, 1) * self.state_examples_per_source), 20)
        return replace(
            self,
            epoch_count=epoch_count,
            eyes_per_epoch=eye_count // epoch_count,
            state_examples_per_source=state_example_count,
        )


def train_eyes(run: RunContext, recipe: EyeRecipe, data_directory: Path, models: ModelBundle, path: Path) -> None:
    """Train the eye network and export it. Without real gaze labels, it reports no gaze or iris.

    Args:
        run: The seed, device and checkpoint directory.
        recipe: The hyperparameters.
        data_directory: The datasets.
        models: The landmark and head pose models, whose fits position the crops and define the eye-in-head targets.
        path: The ONNX file to write.
    """
    crop_faces, state_faces = split_annotations(read_eye_annotations(data_directory))
    tiles = read_tiles(run, data_directory, crop_faces, models)
    negative_sampler = NegativeSampler(read_textures(data_directory), [])
    crop_network = train_crop_network(run, recipe, EyeSampler(tiles, negative_sampler, models.shape.mean))
    seed_torch(run.create_rng(_STATE_SEED_KEY))  # a resumed run has drawn fewer numbers
    state_head = train_state_head(crop_network, *sample_states(run, recipe, state_faces, models, negative_sampler))
    network = ExportedEyeNetwork(crop_network, state_head)
    if np.isnan(tiles["gaze_axis"]).all():
        crop_network.head.bias.data[OUTPUT_ERROR] = math.inf  # rendered eyes alone do not give a usable gaze
    inputs = {"crops": torch.zeros(3, 2, *EYE_CROPPER.shape), "geometry": torch.zeros(3, 2, GEOMETRY_COLUMN_COUNT)}
    export_onnx(network, inputs, ["outputs"], path, dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(inputs))


def split_annotations(annotations: list[EyeAnnotation]) -> tuple[list[EyeAnnotation], list[EyeAnnotation]]:
    """Return the faces for the crop network, and those for the state head."""
    lids = [face for face in annotations if face.source is DatasetName.LIDS]
    others = [face for face in annotations if face.source is not DatasetName.LIDS]
    held_out = lids[::_HELD_OUT_STRIDE]
    del lids[::_HELD_OUT_STRIDE]
    return others + lids, others + held_out


def sample_states(
    run: RunContext, recipe: EyeRecipe, faces: list[EyeAnnotation], models: ModelBundle, negatives: NegativeSampler
) -> list[np.ndarray]:
    """Return each field of `StateExample` for examples of `faces`, and then their sampling weights."""
    rng, rows = run.create_rng(_STATE_SEED_KEY), []
    for source, weight in _STATE_SOURCE_WEIGHTS.items():
        source_faces = [face for face in faces if face.source is source]
        count = int(np.clip(recipe.state_examples_per_source // max(len(source_faces), 1), *_EXAMPLES_PER_FACE_RANGE))
        indices = rng.permutation(len(source_faces))[: math.ceil(recipe.state_examples_per_source / count)]
        examples = []
        for index in run.iterate_with_progress(f"eye states of {source}", len(indices)):
            examples += create_state_examples(source_faces[indices[index]], count, models, negatives, rng)
        rows += [(*example, weight / len(examples)) for example in examples]
    return [np.array(column) for column in zip(*rows, strict=True)]


def read_tiles(
    run: RunContext, data_directory: Path, annotations: list[EyeAnnotation], models: ModelBundle
) -> np.ndarray:
    """Return the labeled tiles of `annotations` and of the atlases. The fits of `models` are cached as a checkpoint."""
    path = run.get_checkpoint_path("eye-tiles.npy", models.model_hash, hash_annotations(annotations))
    if not path.exists():
        faces = (annotations[index] for index in run.iterate_with_progress("eye tiles", len(annotations)))
        tiles = np.concatenate([extract_tiles(face, face.load_gray_image(), models) for face in faces])
        with write_atomically(path) as temporary_path:
            np.save(temporary_path, tiles[np.isfinite(tiles["state"][:, OPEN])])
    tiles = np.load(path)
    return np.concatenate([tiles, *read_atlas_tiles(data_directory, tiles)])


def train_crop_network(run: RunContext, recipe: EyeRecipe, sampler: EyeSampler) -> CropNetwork:
    """Return a network that is trained on the examples of `sampler`."""
    seed_torch(run.create_rng(_SEED_KEY))
    network = CropNetwork(sampler.subject_count)
    network.to(memory_format=torch.channels_last)  # faster on a CPU
    shard_count = get_shard_count(recipe.eyes_per_epoch)
    eyes_per_shard = recipe.eyes_per_epoch // shard_count

    def generate_shard(rng: np.random.Generator) -> Generator[Batch]:
        yield sampler.sample_batch(eyes_per_shard, recipe.variant_count, rng)

    def generate_batches(epoch: int) -> Iterator[list[Tensor]]:
        return shuffle_into_batches(loader.load_epoch(epoch), recipe.batch_size, run.create_rng(_SEED_KEY, epoch))

    with closing(BatchLoader(run, _SEED_KEY, generate_shard, shard_count)) as loader:
        train_network(
            network,
            generate_batches,
            network.compute_loss,
            create_optimizers=create_muon_optimizers,
            run=run,
            description="eye network",
            seed_key=_SEED_KEY,
            checkpoint_path=run.get_checkpoint_path("gaze.pt", recipe, hash_arrays([sampler.tiles])),
            epoch_count=recipe.epoch_count,
            steps_per_epoch=recipe.variant_count * shard_count * eyes_per_shard // recipe.batch_size,
            learning_rate=recipe.learning_rate,
        )
    return network.to(memory_format=torch.contiguous_format)

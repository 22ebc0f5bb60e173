"""Trains and exports the face detector."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from mvface.detection.score_map import preprocess_image
from mvface.training.core.batch_loader import Batch, BatchLoader, get_shard_count, shuffle_into_batches
from mvface.training.core.optimizers import create_muon_optimizers
from mvface.training.core.precision import enable_mixed_precision
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_loop import seed_torch, train_network
from mvface.training.detector.crop_sampler import CropSampler, compute_cell_targets
from mvface.training.detector.importer import import_detector
from mvface.training.detector.network import OUTPUT_CHANNEL_COUNT, STEM_STRIDES, DetectorNetwork
from mvface.training.export.quantization import fold_block
from mvface.training.export.quantized_onnx import QuantizedGraph
from mvface.training.recipe import DetectorRecipe

_SEED_KEY = "detector"
_CALIBRATION_SEED_KEY = "detector ranges"
_HARD_NEGATIVE_FRACTION = 0.15
_CALIBRATION_CROP_COUNT = 1000
_SCORING_BATCH_SIZE = 512


def train_detector(
    run: RunContext, recipe: DetectorRecipe, sampler: CropSampler, path: Path, initial_path: Path | None = None
) -> None:
    """Train on the crops of `sampler`, mining hard negatives in each epoch, and export to the ONNX file `path`.

    Training starts from the exported detector `initial_path`, or from random weights if it is None.
    """
    rng = run.create_rng(_CALIBRATION_SEED_KEY)
    calibration_images = [sampler.sample_crop(rng).image for _ in range(_CALIBRATION_CROP_COUNT)]
    calibration_inputs = torch.from_numpy(_preprocess_images(calibration_images))
    seed_torch(run.create_rng(_SEED_KEY))
    network = DetectorNetwork().to(memory_format=torch.channels_last)
    if initial_path:
        import_detector(network, calibration_inputs, initial_path)
    shard_count = get_shard_count(recipe.crops_per_epoch)
    crops_per_shard = recipe.crops_per_epoch // shard_count
    hard_negative_count = round(_HARD_NEGATIVE_FRACTION * recipe.crops_per_epoch)
    steps_per_pass = (shard_count * crops_per_shard + hard_negative_count) // recipe.batch_size

    def generate_shard(rng: np.random.Generator) -> Generator[Batch]:
        crops = [sampler.sample_crop(rng) for _ in range(crops_per_shard)]
        yield (
            _preprocess_images([crop.image for crop in crops]),
            np.array([compute_cell_targets(crop.boxes) for crop in crops]),
            _preprocess_images([sampler.sample_background(rng) for _ in range(crops_per_shard)]),
        )

    def generate_batches(epoch: int) -> Iterator[list[torch.Tensor]]:
        images, targets, backgrounds = loader.load_epoch(epoch)
        hard_negatives = _sort_by_descending_score(network, backgrounds)[:hard_negative_count]
        negative_targets = torch.from_numpy(compute_cell_targets([])).to(run.device)
        images = torch.cat([images, hard_negatives])
        targets = torch.cat([targets, negative_targets.expand(len(hard_negatives), -1, -1, -1)])
        rng = run.create_rng(_SEED_KEY, epoch)
        for _ in range(recipe.passes_per_epoch):
            yield from shuffle_into_batches([images, targets], recipe.batch_size, rng)

    with closing(BatchLoader(run, _SEED_KEY, generate_shard, shard_count)) as loader:
        train_network(
            network,
            generate_batches,
            network.compute_loss,
            create_optimizers=create_muon_optimizers,
            run=run,
            description="detector",
            seed_key=_SEED_KEY,
            checkpoint_path=run.get_checkpoint_path("detector.pt", recipe, sampler.digest),
            epoch_count=recipe.epoch_count,
            steps_per_epoch=steps_per_pass * recipe.passes_per_epoch,
            learning_rate=recipe.learning_rate,
        )
    export_detector(network, calibration_inputs, path)


@torch.no_grad()
def export_detector(network: DetectorNetwork, calibration_inputs: torch.Tensor, path: Path) -> None:
    """Quantize `network` on `calibration_inputs`, a batch of typical inputs, and write it to `path`."""
    graph = QuantizedGraph()
    input_shape: list[int | str] = [1, "block rows", "block columns", calibration_inputs.shape[3]]
    features = graph.add_pixel_input("image", input_shape, calibration_inputs)
    for block, stride in zip(network.stem, STEM_STRIDES, strict=True):
        features = graph.add_layer(features, *fold_block(block), stride)
    for block in network.residual_blocks:
        features = graph.add_residual_layer(features, *fold_block(block))
    assert network.head.bias is not None
    graph.add_output_layer(features, network.head.weight.flatten(1), network.head.bias, ("cells",), channels_first=True)
    graph.save_model(path, {"cells": [1, OUTPUT_CHANNEL_COUNT, "rows", "columns"]})


def _preprocess_images(images: list[np.ndarray]) -> np.ndarray:
    return np.array([preprocess_image(image) for image in images])


@torch.no_grad()
def _sort_by_descending_score(network: DetectorNetwork, images: torch.Tensor) -> torch.Tensor:
    network.eval()
    with enable_mixed_precision(images.device):
        scores = torch.cat([network(batch)[:, 0].amax(dim=(1, 2)) for batch in images.split(_SCORING_BATCH_SIZE)])
    network.train()
    return images[scores.argsort(descending=True)]

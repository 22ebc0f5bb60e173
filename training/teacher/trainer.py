"""Trains the teacher on the human-labeled faces."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from mvface.errors import MvfaceError
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, compose_params
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.core.batch_loader import Batch, BatchLoader, get_shard_count
from mvface.training.core.optimizers import create_muon_optimizers
from mvface.training.core.run_context import RunContext
from mvface.training.core.training_loop import seed_torch, train_network
from mvface.training.geometry.transforms import to_model_frame
from mvface.training.geometry.upright_box import compute_box_similarity
from mvface.training.recipe import TeacherRecipe
from mvface.training.teacher.crops import extract_crop
from mvface.training.teacher.network import TeacherNetwork

_SEED_KEY = "teacher"
_SIMILARITY_NOISE_STD = np.array([0.06, 0.08, 0.035, 0.035], np.float32)
_ROUGH_BOX_FRACTION = 0.15  # pseudo-labeling starts from an approximate box with no roll
_ROUGH_BOX_NOISE_SCALE = np.array([2, 4, 2.5, 2.5], np.float32)


def train_teacher(
    run: RunContext, recipe: TeacherRecipe, mean_shape: np.ndarray, augmenter: Augmenter
) -> TeacherNetwork:
    """Return a teacher trained with `recipe` on the faces of `augmenter`, aligned to `mean_shape`.

    Raises:
        MvfaceError: The pretrained backbone cannot be downloaded.
    """
    seed_torch(run.create_rng(_SEED_KEY))
    checkpoint_path = run.get_checkpoint_path("teacher.pt", recipe)
    try:
        network = TeacherNetwork(recipe, loads_pretrained=recipe.pretrained and not checkpoint_path.exists())
    except OSError as error:
        raise MvfaceError(f"cannot download the teacher's backbone {recipe.backbone}: {error}") from error
    shard_count = get_shard_count(recipe.faces_per_epoch)
    steps_per_shard = max(recipe.faces_per_epoch // shard_count // recipe.batch_size, 1)

    def generate_shard(rng: np.random.Generator) -> Generator[Batch]:
        for _ in range(steps_per_shard):
            examples = [
                _sample_example(mean_shape, augmenter, recipe.crop_size_px, rng) for _ in range(recipe.batch_size)
            ]
            yield [np.array(values) for values in zip(*examples, strict=True)]

    with closing(BatchLoader(run, _SEED_KEY, generate_shard, shard_count)) as loader:
        train_network(
            network,
            loader.generate_batches,
            network.compute_loss,
            create_optimizers=create_muon_optimizers,
            run=run,
            description="teacher",
            seed_key=_SEED_KEY,
            checkpoint_path=checkpoint_path,
            epoch_count=recipe.epoch_count,
            steps_per_epoch=shard_count * steps_per_shard,
            learning_rate=recipe.learning_rate,
        )
    return network


def _sample_example(
    mean_shape: np.ndarray, augmenter: Augmenter, crop_size_px: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Return the arguments of `TeacherNetwork.compute_loss` for one face."""
    pose = augmenter.sample_pose(rng)
    sample = augmenter.render_sample(pose, rng)
    noise = _SIMILARITY_NOISE_STD * rng.standard_normal(SIMILARITY_PARAM_COUNT, np.float32)
    if rng.random() < _ROUGH_BOX_FRACTION:
        noise *= _ROUGH_BOX_NOISE_SCALE
    box_similarity = compose_params(compute_box_similarity(mean_shape, sample.points), noise)
    crop, crop_to_image = extract_crop(sample.image, box_similarity, crop_size_px)
    points = to_model_frame(crop_to_image, sample.points)
    flags = np.c_[sample.visible, sample.labeled].astype(np.float32)
    return crop, points, flags, augmenter.faces[pose.face_index].has_occlusion_flags

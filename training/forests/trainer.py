"""Trains a Hough forest for each level, pose region and landmark."""

from functools import partial

import numpy as np

from mvface.alignment.clm.hough_forest import Forests
from mvface.geometry.landmarks import LANDMARK_COUNT
from mvface.geometry.pose_regions import RegionMap, get_region_index
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel
from mvface.training.augmentation.augmenter import Augmenter
from mvface.training.augmentation.samples import PoseSample
from mvface.training.core.files import write_atomically
from mvface.training.core.processes import run_tasks
from mvface.training.core.run_context import RunContext
from mvface.training.forests.features import LevelSamples, compute_feature_values, sample_features, sample_level
from mvface.training.forests.regression_tree import grow_tree
from mvface.training.recipe import ForestRecipe, LevelRecipe

_POSE_SEED_KEY = "forest poses"
_REGION_SEED_KEY = "forests"
_REGION_OVERLAP_STD = 0.25  # in half widths of the frontal region; makes adjacent regions agree at their border
_MAX_ATTEMPTS_PER_FACE = 40
_MAHALANOBIS_LIMIT_QUANTILE = 0.998
_SAMPLES_PER_LEAF = 24


def train_forests(
    run: RunContext, recipe: ForestRecipe, model: ShapeModel, region_map: RegionMap, augmenter: Augmenter
) -> list[Forests]:
    """Train the MV-CLM's forests, with a checkpoint for each region.

    Args:
        run: The seed and checkpoint directory.
        recipe: The hyperparameters.
        model: The shape model.
        region_map: Assigns shapes to regions.
        augmenter: Provides the training faces.

    Returns:
        The forests of each level, coarse to fine.
    """
    if recipe.is_baseline:
        poses_by_region, params = _partition_source_poses(recipe, model, region_map, augmenter)
    else:
        rng = run.create_rng(_POSE_SEED_KEY)
        poses_by_region, params = _sample_region_poses(recipe, model, region_map, augmenter, rng)
    sample_counts = [max(len(poses), 1) * recipe.samples_per_face for poses in poses_by_region]
    depths = np.log2(np.divide(sample_counts, _SAMPLES_PER_LEAF)).astype(int).clip(1, recipe.max_depth)
    tasks = [
        partial(_train_region, run, recipe, model, augmenter, poses, int(depths[region_index]), region_index)
        for region_index, poses in enumerate(poses_by_region)
    ]
    arrays_by_region = run_tasks(tasks, run.uses_processes)

    squared_distances = np.cumsum((params[:, SIMILARITY_PARAM_COUNT:] / model.mode_std) ** 2, axis=1)
    return [
        Forests(
            level.width_px,
            level.search_radius_px,
            level.mode_count,
            float(np.quantile(squared_distances[:, level.mode_count - 1], _MAHALANOBIS_LIMIT_QUANTILE)),
            int(recipe.division),
            recipe.is_baseline,
            _stack_regions([arrays[f"nodes{level_index}"] for arrays in arrays_by_region]),
            _stack_regions([arrays[f"leaves{level_index}"] for arrays in arrays_by_region]),
            depths,
        )
        for level_index, level in enumerate(recipe.levels)
    ]


def _stack_regions(arrays: list[np.ndarray]) -> np.ndarray:
    """Stack (landmarks, trees, nodes, values) `arrays`, padding the shallower trees with zeros."""
    node_count = max(array.shape[2] for array in arrays)
    return np.array([np.pad(array, [(0, 0), (0, 0), (0, node_count - array.shape[2]), (0, 0)]) for array in arrays])


def _train_region(
    run: RunContext,
    recipe: ForestRecipe,
    model: ShapeModel,
    augmenter: Augmenter,
    poses: list[PoseSample],
    depth: int,
    region_index: int,
) -> dict[str, np.ndarray]:
    """Return each level's nodes and leaves. They depend on `poses` and not on the partition that selected them."""
    face_keys = [(pose.face_index, bool(pose.is_mirrored)) for pose in poses]
    settings = recipe.levels, recipe.samples_per_face, recipe.is_baseline, depth, len(model.modes), augmenter.digest
    checkpoint_path = run.get_checkpoint_path("forests.npz", settings, face_keys)
    if not checkpoint_path.exists():
        rng = run.create_rng(_REGION_SEED_KEY, face_keys)
        faces = [augmenter.render_sample(pose, rng) for pose in poses]
        arrays: dict = {}
        for level_index, level in enumerate(recipe.levels):
            samples = sample_level(faces, level, recipe.samples_per_face, model, rng)
            description = f"forests, region {region_index}, {level.width_px} px"
            forests = [
                _grow_forest(samples, landmark_index, level, depth, recipe.is_baseline, rng)
                for landmark_index in run.iterate_with_progress(description, LANDMARK_COUNT)
            ]
            arrays[f"nodes{level_index}"], arrays[f"leaves{level_index}"] = zip(*forests, strict=True)
        with write_atomically(checkpoint_path) as temporary_path:
            np.savez(temporary_path, **arrays)
        run.log_message(f"forests: region {region_index} trained on {len(faces)} faces, depth {depth}")
    with np.load(checkpoint_path) as checkpoint:
        return dict(checkpoint)


def _partition_source_poses(
    recipe: ForestRecipe, model: ShapeModel, region_map: RegionMap, augmenter: Augmenter
) -> tuple[list[list[PoseSample]], np.ndarray]:
    """Assign each unaugmented face to one region. Also returns the params of all faces."""
    poses_by_region: list[list[PoseSample]] = [[] for _ in range(recipe.division.region_count)]
    all_params = []
    for pose in augmenter.list_unaugmented_poses():
        params = model.project_points(pose.points)
        all_params.append(params)
        poses_by_region[get_region_index(int(recipe.division), *region_map.get_position(params))].append(pose)
    return poses_by_region, np.array(all_params)


def _sample_region_poses(
    recipe: ForestRecipe, model: ShapeModel, region_map: RegionMap, augmenter: Augmenter, rng: np.random.Generator
) -> tuple[list[list[PoseSample]], np.ndarray]:
    """Sample poses until every region is full. Also returns the params of all samples, including rejected ones."""
    poses_by_region: list[list[PoseSample]] = [[] for _ in range(recipe.division.region_count)]
    all_params = []
    for _ in range(_MAX_ATTEMPTS_PER_FACE * recipe.faces_per_region):
        pose = augmenter.sample_pose(rng)
        params = model.project_points(pose.points)
        all_params.append(params)
        position = rng.normal(region_map.get_position(params), _REGION_OVERLAP_STD)
        region_poses = poses_by_region[get_region_index(int(recipe.division), *position)]
        if len(region_poses) < recipe.faces_per_region:
            region_poses.append(pose)
        if min(map(len, poses_by_region)) == recipe.faces_per_region:
            break
    return poses_by_region, np.array(all_params)


def _grow_forest(
    samples: LevelSamples,
    landmark_index: int,
    level: LevelRecipe,
    depth: int,
    is_baseline: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes and the leaves of one landmark's trees."""
    features = sample_features(level, rng)
    face_indices = np.flatnonzero(samples.labeled[:, landmark_index])
    origins = samples.origins[face_indices, landmark_index]
    threshold_steps = samples.threshold_steps[face_indices, landmark_index]
    values = compute_feature_values(samples.planes, face_indices, origins, threshold_steps, features)
    displacements = samples.displacements[face_indices, landmark_index].reshape(-1, 2)
    trees = [grow_tree(values, displacements, depth, is_baseline, rng) for _ in range(level.tree_count)]
    nodes = np.array([np.c_[features[splits[:, 0]], splits[:, 1]] for splits, _ in trees], np.int16)
    return nodes, np.array([leaves for _, leaves in trees])

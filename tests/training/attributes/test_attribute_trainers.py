"""The trainers of the action unit classifier and of the 3D landmark regression."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from rich.progress import Progress
from scipy.special import expit

import mvface
from mvface.attributes.action_units import ActionUnitModel, extract_features
from mvface.attributes.landmarks_3d import Landmark3dModel
from mvface.errors import DataError
from mvface.face import ACTION_UNITS
from mvface.geometry.landmarks import EYES, INNER_LIPS, OUTER_LIPS, RIGHT_BROW
from mvface.training.attributes.action_units import trainer
from mvface.training.attributes.action_units.calibration import fit_calibration
from mvface.training.attributes.action_units.cells import CELL_WEIGHTS
from mvface.training.attributes.action_units.examples import apply_occlusion
from mvface.training.attributes.action_units.network import ActionUnitNetwork, Standardizer
from mvface.training.attributes.action_units.recipe import ActionUnitRecipe, has_action_units_labels
from mvface.training.attributes.landmarks_3d import Landmark3dRecipe, has_landmarks_3d_labels, train_landmarks_3d
from mvface.training.core.run_context import RunContext
from mvface.training.datasets.action_unit_labels import CKPLUS_UNITS, UNKNOWN
from mvface.training.datasets.readers import read_aflw

SMOKE_TEST_RECIPE = replace(ActionUnitRecipe().scale_budget(0), example_count=60, fold_count=2, epoch_count=2)


@pytest.fixture
def run(tmp_path):
    return RunContext(tmp_path, 0, "", "cpu", Progress(disable=True))


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory, synthetic_dataset, portrait):
    """AFLW2000 from `synthetic_dataset`, and a CK+ of two persons with a neutral, an onset and a peak frame each."""
    root = tmp_path_factory.mktemp("attributes")
    shutil.copytree(synthetic_dataset / "aflw2000", root / "aflw2000")
    directory, names = root / "ckplus/train", [str(index) for index in range(6)]
    directory.mkdir(parents=True)
    image = portrait[::2, ::2]
    for name in names:
        cv2.imwrite(directory / f"{name}.jpg", image)
    units = [[label] * len(CKPLUS_UNITS) for label in (0, UNKNOWN, 1)] * 2
    boxes = [mvface.fit(image)[0].box] * 6
    np.savez(directory / "labels.npz", name=names, box=boxes, person=[1, 1, 1, 2, 2, 2], action_units=units)
    return root


def test_label_checks_require_the_datasets(data_directory, synthetic_dataset, tmp_path):
    directories = data_directory, synthetic_dataset, tmp_path
    assert [has_action_units_labels(directory) for directory in directories] == [True, False, False]
    assert [has_landmarks_3d_labels(directory) for directory in directories] == [True, True, False]


def test_3d_regression_learns_the_labeled_depths(run, data_directory, models, tmp_path):
    train_landmarks_3d(run, Landmark3dRecipe().scale_budget(0), data_directory, models, tmp_path / "model.npz")
    face = read_aflw(data_directory / "aflw2000/train")[0]
    depths = Landmark3dModel(**np.load(tmp_path / "model.npz")).predict_orthographic_points(face.points)[:, 2]
    assert np.corrcoef(depths, face.points_3d[:, 2])[0, 1] > 0.95


def test_action_unit_training_resumes_to_the_same_weights(run, data_directory, models, tmp_path, monkeypatch):
    paths = tmp_path / "first.npz", tmp_path / "resumed.npz"
    trainer.train_action_units(run, SMOKE_TEST_RECIPE, data_directory, models, paths[0])
    for path in tmp_path.glob("checkpoints/*.pt"):
        path.unlink()
    monkeypatch.delattr(trainer, "ExampleGenerator")  # the examples must come from their checkpoint
    trainer.train_action_units(run, SMOKE_TEST_RECIPE, data_directory, models, paths[1])
    first, resumed = (ActionUnitModel(**np.load(path)) for path in paths)
    assert all(map(np.array_equal, first, resumed, strict=True))


def test_too_few_persons_are_rejected(run, data_directory, models, tmp_path):
    with pytest.raises(DataError, match=r"5 persons; .* has 2"):
        trainer.train_action_units(run, ActionUnitRecipe(), data_directory, models, tmp_path / "model.npz")


def test_engine_model_matches_the_calibrated_network(models, portrait):
    fit, rng = models.aligner.initialize_fit(portrait, (240, 140, 400, 300)), np.random.default_rng(0)
    features = extract_features(fit, CELL_WEIGHTS)
    standardizer = Standardizer.from_features(rng.normal(features + 0.05, 0.05, (100, *features.shape)))
    network, (slopes, offsets) = ActionUnitNetwork(8), rng.uniform(0.5, 2, (2, len(ACTION_UNITS)))
    logits = network(torch.from_numpy(standardizer.standardize_features(features[None])))[0].detach().numpy()
    probabilities = network.convert_to_model(standardizer, slopes, offsets).estimate_action_units(fit)
    assert list(probabilities.values()) == pytest.approx(expit(slopes * logits + offsets), abs=1e-3)


def test_calibration_recovers_slope_and_offset_and_keeps_an_unlabeled_unit():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, (5000, 2))
    labels = rng.random(logits.shape) < expit(0.5 * logits - 1)
    slopes, offsets = fit_calibration(logits, labels, np.ones_like(logits) * (1, 0))
    assert [*slopes, *offsets] == pytest.approx([0.5, 1, -1, 0], abs=0.1)


def test_occlusion_zeroes_only_the_units_hidden_on_both_halves():
    visible = np.ones(68)
    visible[[*OUTER_LIPS, *INNER_LIPS, *RIGHT_BROW]] = 0
    visible[EYES] = 0.4
    labels, _ = apply_occlusion(np.ones(len(ACTION_UNITS), np.int8), visible)
    expected = dict.fromkeys(ACTION_UNITS, 0) | dict.fromkeys((1, 2, 4, 9), 1) | dict.fromkeys((5, 6, 7), UNKNOWN)
    assert labels.tolist() == list(expected.values())

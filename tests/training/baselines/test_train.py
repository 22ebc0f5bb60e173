import json
from dataclasses import replace

import numpy as np
import pytest
from support import compute_mean_distance, run_command

import mvface
from mvface.alignment.baselines import search_levels, search_with_multistart
from mvface.alignment.cascade import INITIAL_ROI_RADIUS_RATIO
from mvface.app.cli.train import run_train
from mvface.imaging.face_roi import FaceRoi
from mvface.model_bundle import load_models
from mvface.training.baselines.recipes import BASELINE_RECIPES
from mvface.training.recipe_names import RecipeName

STAGE_COUNT = 2  # the fewest that cover the transition between stages


@pytest.fixture(scope="module")
def images(demo_images):
    return [np.ascontiguousarray(image[::2, ::2]) for image in demo_images[:40]]


@pytest.fixture(scope="module")
def expected_face(images):
    return mvface.fit(images[-1])[0]


@pytest.fixture
def train_cascade(landmark_dataset, tmp_path, monkeypatch):
    """A function that trains a shortened baseline cascade, checks its step size, and returns its directory."""

    def train(recipe_name, effort):
        assert BASELINE_RECIPES[recipe_name].stage_count == 6
        recipe = replace(BASELINE_RECIPES[recipe_name], stage_count=STAGE_COUNT)
        monkeypatch.setitem(BASELINE_RECIPES, recipe_name, recipe)
        run_train(landmark_dataset, tmp_path, recipe_name, 0, effort, "cpu", False)
        errors = json.loads((tmp_path / "manifest.json").read_text())["held_out_error_by_step_size"]
        best_step_size = float(min(errors, key=errors.get))
        assert [stage.step_size for stage in load_models(tmp_path).stages] == [best_step_size] * STAGE_COUNT
        return tmp_path

    return train


def track_to_last_image(model_directory, images):
    tracker = mvface.Tracker(models=model_directory)
    for index, image in enumerate(images):
        faces = tracker.update(image, index / 30)
    return faces[0]


def test_train_command_builds_multi_view_clm_that_tracks(landmark_dataset, images, expected_face, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    options = "--recipe", "2d-g", "--effort", 1, "--device", "cpu", "--out", tmp_path, "--overwrite"
    result = run_command("train", landmark_dataset, *options)
    assert result.returncode == 0, result.stderr
    assert compute_mean_distance(track_to_last_image(tmp_path, images).landmarks, expected_face.landmarks) < 5

    bundle = load_models(tmp_path)
    params = bundle.shape.initialize_from_box(expected_face.box)
    arguments = bundle.clm, FaceRoi(images[-1], params, INITIAL_ROI_RADIUS_RATIO), params
    assert search_with_multistart(*arguments).response_score >= search_levels(*arguments).response_score > 0


def test_sdm_plus_trains_and_tracks(train_cascade, images, expected_face, monkeypatch):
    # Each penalty costs a Cholesky factorization of order 4897.
    monkeypatch.setattr("mvface.training.baselines.cascade._RIDGE_PENALTIES", (1e-3, 1e-2))
    face = track_to_last_image(train_cascade(RecipeName.SDM_PLUS, effort=0.01), images)
    assert compute_mean_distance(face.landmarks, expected_face.landmarks) < 8


def test_smr_trains_and_fits_from_box(train_cascade, images, expected_face):
    model_directory = train_cascade(RecipeName.SMR, effort=0.002)
    tracker = mvface.Tracker(models=model_directory)
    for index, image in enumerate(images):
        tracker.update(image, index / 30)  # must run, but the model is too undertrained to keep a track
    face = mvface.fit(images[-1], expected_face.box, models=model_directory)[0]
    assert compute_mean_distance(face.landmarks, expected_face.landmarks) < 25

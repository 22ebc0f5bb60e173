import json
import shutil
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import pytest
from rich.progress import Progress
from support import compute_mean_distance, track_images, write_clip

import mvface
from mvface.app.cli.train import run_label, run_train
from mvface.errors import MvfaceError
from mvface.model_bundle import FORMAT_VERSION, get_bundled_directory, load_models
from mvface.training.core.run_context import RunContext
from mvface.training.datasets.training_set import TrainingData
from mvface.training.fine_tuning import FineTuner
from mvface.training.recipe import FINE_TUNING_RECIPE, CascadeRecipe, DetectorRecipe, Recipe, StageRecipe, TrainingPhase
from mvface.training.recipe_names import RecipeName
from mvface.training.train import BundleTrainer

TEACHER_CHECKPOINT_PATTERN = "checkpoints/*-teacher.pt"
# Small batches give enough optimizer steps to learn the demo clip from few samples.
SMALL_RECIPE = replace(
    Recipe().scale_budget(0),
    detector=DetectorRecipe(epoch_count=2, crops_per_epoch=500, passes_per_epoch=3, batch_size=16),
    cascade=CascadeRecipe(
        stages=(StageRecipe(28, epoch_count=2), StageRecipe(40, epoch_count=1), StageRecipe(60, epoch_count=1)),
        faces_per_epoch=200,
        samples_per_face=10,
        batch_size=32,
    ),
    fine_tuning_phases=(TrainingPhase("fine-tuning", (0, 0, 1), 4e-3, removes_annotation_bias=True),),
)


@pytest.fixture(autouse=True)
def reduce_detector_calibration(monkeypatch):
    """The calibration set does not scale with the recipe, and would dominate the run time."""
    monkeypatch.setattr("mvface.training.detector.trainer._CALIBRATION_CROP_COUNT", 100)


def train_shipped_recipe(data_path, output_directory, overwrite=False):
    run_train(data_path, output_directory, RecipeName.SHIPPED, seed=0, effort=0, device="cpu", overwrite=overwrite)


def get_checkpoint_times(output_directory):
    return {path.name: path.stat().st_mtime_ns for path in (output_directory / "checkpoints").iterdir()}


def test_train_builds_loadable_directory_and_resumes_from_checkpoints(synthetic_dataset, tmp_path, portrait, capsys):
    training_messages = ("stage 4: epoch 1 of 1", "forests: region 0 trained")
    train_shipped_recipe(synthetic_dataset, tmp_path)
    log = capsys.readouterr().err
    assert all(message in log for message in training_messages)
    assert list(tmp_path.glob(TEACHER_CHECKPOINT_PATTERN))
    (face,) = mvface.fit(portrait, (240, 130, 400, 300), models=tmp_path)
    assert face.landmarks.mean(axis=0) == pytest.approx((320, 215), abs=40)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert "signature_basis.npz" in manifest["sha256"]
    checkpoint_times = get_checkpoint_times(tmp_path)

    with pytest.raises(MvfaceError, match="--overwrite"):
        train_shipped_recipe(synthetic_dataset, tmp_path)
    train_shipped_recipe(synthetic_dataset, tmp_path, overwrite=True)
    log = capsys.readouterr().err
    assert not any(message in log for message in training_messages)
    assert get_checkpoint_times(tmp_path) == checkpoint_times
    assert json.loads((tmp_path / "manifest.json").read_text()) == manifest


def test_train_learns_to_track_from_pts_files_alone(landmark_dataset, demo_images, tmp_path, capsys):
    run = RunContext(tmp_path, 0, "", "cpu", Progress(disable=True))
    BundleTrainer(TrainingData(landmark_dataset), run, SMALL_RECIPE).train_bundle()
    assert "with no fddb/train" in "".join(capsys.readouterr())
    assert not list(tmp_path.glob(TEACHER_CHECKPOINT_PATTERN))  # so no third-party weights are involved
    tracker, shipped_tracker = mvface.Tracker(models=tmp_path), mvface.Tracker()
    errors_px = []
    for index, image in enumerate(demo_images[:90]):
        (face,) = tracker.update(image, index / 30)
        (expected,) = shipped_tracker.update(image, index / 30)
        errors_px.append(compute_mean_distance(face.landmarks, expected.landmarks))
        assert face.id == 0
    # The face is 165 px wide. After so short a run, floating-point rounding alone moves the worst frame by 2 px.
    assert np.mean(errors_px) < 6
    assert max(errors_px) < 12


def test_label_reuses_teacher_for_new_footage_and_retrains_it_for_new_negatives(
    synthetic_dataset, demo_images, tmp_path, capsys
):
    data_path = tmp_path / "data"
    for name in ("300w", "aflw2000", "backgrounds"):
        shutil.copytree(synthetic_dataset / name, data_path / name)

    def label_and_get_log():
        run_label(data_path, None, 0, 0, "cpu", overwrite=True)
        return capsys.readouterr().err

    with pytest.raises(MvfaceError, match="found no face to label"):
        label_and_get_log()
    (data_path / "unlabeled").mkdir()
    cv2.imwrite(data_path / "unlabeled/photo.jpg", demo_images[0])
    assert "teacher: epoch" in label_and_get_log()
    with pytest.raises(MvfaceError, match="--overwrite"):
        run_label(data_path, None, 0, 0, "cpu", overwrite=False)

    write_clip(data_path / "unlabeled/clip.mp4", demo_images[:11])
    log = label_and_get_log()
    assert "teacher: epoch" not in log
    assert "of 3 faces" in log

    cv2.imwrite(data_path / "backgrounds/new.jpg", demo_images[0][:100, :100])
    assert "teacher: epoch" in label_and_get_log()


def test_train_refuses_to_overwrite_shipped_model_directory(landmark_dataset, tmp_path):
    shutil.copy(files("mvface.models") / "manifest.json", tmp_path)
    with pytest.raises(MvfaceError, match="--overwrite"):
        train_shipped_recipe(landmark_dataset, tmp_path)


def test_train_reports_face_count_of_empty_directory(tmp_path):
    with pytest.raises(MvfaceError, match="contains 0 labeled faces"):
        train_shipped_recipe(tmp_path, tmp_path / "output")


def test_base_keeps_the_landmark_models_and_adds_the_components_that_have_labels(
    synthetic_dataset, landmark_dataset, tmp_path, portrait
):
    base_directory = Path(__file__).parents[1] / "fixtures/format1/models"
    with pytest.raises(MvfaceError, match="--base has nothing to train"):
        run_train(landmark_dataset, tmp_path, RecipeName.SHIPPED, 0, 0, "cpu", False, None, get_bundled_directory())
    run_train(synthetic_dataset, tmp_path, RecipeName.SHIPPED, 0, 0, "cpu", False, base_directory=base_directory)
    (base_face,), (face,) = mvface.fit(portrait, models=base_directory), mvface.fit(portrait, models=tmp_path)
    assert (face.landmarks == base_face.landmarks).all()
    assert base_face.landmarks_3d is None and face.landmarks_3d.shape == (68, 3) and face.gaze is None


def test_base_gives_an_older_directory_its_own_signature_basis(landmark_dataset, tmp_path, portrait, models):
    base_directory = Path(__file__).parents[1] / "fixtures/format1/models"
    run_train(landmark_dataset, tmp_path, RecipeName.SHIPPED, 0, 0, "cpu", False, base_directory=base_directory)
    mean, components = load_models(tmp_path).signature_basis
    assert not np.allclose(mean, models.signature_basis.mean, atol=0.01)
    assert len(components) and components @ components.T == pytest.approx(np.eye(len(components)), abs=1e-4)
    frames = track_images([portrait] * 3 + [portrait * 0] * 3 + [portrait] * 6, models=tmp_path)
    assert [face.id for face in frames[-1]] == [0]


def test_fine_tuning_starts_from_the_base_models_and_labels_without_a_teacher(
    synthetic_dataset, tmp_path, portrait, capsys
):
    base_directory = Path(__file__).parents[1] / "fixtures/format1/models"
    run = RunContext(tmp_path, 0, "", "cpu", Progress(disable=True))
    FineTuner(
        TrainingData(synthetic_dataset), run, FINE_TUNING_RECIPE.scale_budget(0), None, base_directory
    ).train_bundle()
    assert "masks: pseudo-labeled 1 of 1 faces" in "".join(capsys.readouterr())
    assert not list(tmp_path.glob(TEACHER_CHECKPOINT_PATTERN))
    (base_face,), (face,) = mvface.fit(portrait, models=base_directory), mvface.fit(portrait, models=tmp_path)
    assert 0 < compute_mean_distance(face.landmarks, base_face.landmarks) < 3
    base_manifest, manifest = (json.loads((path / "manifest.json").read_text()) for path in (base_directory, tmp_path))
    assert manifest["format_version"] == FORMAT_VERSION
    assert manifest["base_recipes"] == [base_manifest["recipe"]]
    assert manifest["sha256"]["forests1.npz"] == base_manifest["sha256"]["forests1.npz"]


@pytest.mark.parametrize(("data_fixture", "is_kept"), [("landmark_dataset", True), ("synthetic_dataset", False)])
def test_fine_tuning_keeps_the_base_pose_model_unless_the_data_has_aflw2000(
    request, tmp_path, models, data_fixture, is_kept
):
    data = TrainingData(request.getfixturevalue(data_fixture))
    run = RunContext(tmp_path, 0, "", "cpu", Progress(disable=True))
    tuner = FineTuner(data, run, FINE_TUNING_RECIPE, None, get_bundled_directory())
    assert np.array_equal(tuner._build_pose_model(list(models.stages)).weights, models.pose.weights) == is_kept
    # The pose model is a regression on the weights of these modes.
    assert np.array_equal(tuner._shape_model.mean, models.shape.mean)
    assert np.array_equal(tuner._shape_model.modes, models.shape.modes)


@pytest.mark.parametrize("fine_tunes", [False, True])
def test_baseline_is_rejected_as_base(synthetic_dataset, tmp_path, fine_tunes):
    base_directory = shutil.copytree(Path(__file__).parents[1] / "fixtures/format1/models", tmp_path / "baseline")
    manifest_path = base_directory / "manifest.json"
    manifest_path.write_text(json.dumps(json.loads(manifest_path.read_text()) | {"is_published_method": True}))
    with pytest.raises(MvfaceError, match="contains a baseline's models"):
        run_train(
            synthetic_dataset,
            tmp_path / "output",
            RecipeName.SHIPPED,
            0,
            0,
            "cpu",
            False,
            None,
            base_directory,
            fine_tunes,
        )

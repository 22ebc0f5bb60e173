import json
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from support import FORMAT1_DIRECTORY, FORMAT2_DIRECTORY, compute_mean_distance, track_images

import mvface
from mvface.model_bundle import FORMAT_VERSION, compute_checksum, load_models

BUNDLED_DIRECTORY = Path(str(files("mvface.models")))


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(BUNDLED_DIRECTORY, tmp_path / "models")


def test_bundled_weights_are_small_and_contain_no_paths():
    weights = [path.read_bytes() for path in BUNDLED_DIRECTORY.iterdir() if path.suffix in {".onnx", ".npz", ".json"}]
    assert 1e6 < sum(map(len, weights)) <= 25e6
    assert not any(b"site-packages" in content or b'.py"' in content for content in weights)


@pytest.mark.parametrize("method", ["hybrid", "clm", "smr"])
def test_format_1_directory_reproduces_release_results(demo_images, method):
    """The fixture is the model directory of version 0.1.0, and the expected values are that version's output."""
    directory = FORMAT1_DIRECTORY / "models"
    (face,) = mvface.fit(demo_images[51], models=directory, focal_px=1e5)  # that version ignored perspective
    expected_points = [[246.4, 173.4], [274.5, 298.4], [257.4, 209.1], [241.5, 167.3], [329.1, 177.2], [269.3, 250.3]]
    assert face.landmarks[[0, 8, 30, 36, 45, 66]] == pytest.approx(np.array(expected_points), abs=0.3)
    assert face.pose == pytest.approx((-2.2, 31.7, 2.8), abs=0.3)
    assert (face.region, face.eye_openness) == pytest.approx((1, 1.0), abs=0.03)
    (tracked,) = track_images(demo_images[40:52], method=method, models=directory)[-1]
    assert compute_mean_distance(tracked.landmarks, face.landmarks) < 4


def test_format_2_directory_reproduces_release_results(demo_images):
    """The fixture is the model directory of version 0.2.0, and the expected values are that version's output."""
    (face,) = mvface.fit(demo_images[51], models=FORMAT2_DIRECTORY / "models", focal_px=1e5)
    expected_points = [[246.7, 170.8], [273.8, 298.0], [257.8, 207.9], [241.5, 166.9], [329.6, 176.8], [269.2, 249.6]]
    assert face.landmarks[[0, 8, 30, 36, 45, 66]] == pytest.approx(np.array(expected_points), abs=0.3)
    assert (*face.pose, *face.gaze) == pytest.approx((-2.7, 31.8, 2.9, -2.8, 39.3), abs=0.5)
    assert (face.eye_openness, face.action_units[12]) == pytest.approx((1, 1), abs=0.03)


@pytest.mark.parametrize("name", ["stage2.onnx", "forests1.npz", "manifest.json"])
def test_corrupt_file_is_named_in_error(model_directory, name):
    (model_directory / name).write_bytes((model_directory / name).read_bytes()[:-9])
    with pytest.raises(mvface.ModelError, match=f"{name} is corrupt"):
        mvface.Tracker(models=model_directory)


@pytest.mark.parametrize("name", ["detector.onnx", "gaze.onnx", "forests1.npz", "signature_basis.npz"])
def test_missing_file_is_named_in_error(model_directory, name):
    (model_directory / name).unlink()
    with pytest.raises(mvface.ModelError, match=f"{name}: No such file"):
        mvface.Tracker(models=model_directory)


def test_newer_format_is_rejected(model_directory):
    (model_directory / "manifest.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(mvface.ModelError, match="upgrade mvface"):
        mvface.Tracker(models=model_directory)


def test_unlisted_optional_component_gives_none_and_changes_model_hash(model_directory, models, portrait):
    manifest = json.loads((model_directory / "manifest.json").read_text())
    (model_directory / "manifest.json").write_text(json.dumps(manifest))
    assert load_models(model_directory).model_hash == models.model_hash
    del manifest["sha256"]["gaze.onnx"]
    (model_directory / "gaze.onnx").unlink()
    (model_directory / "manifest.json").write_text(json.dumps(manifest))
    (face,) = track_images([portrait] * 2, models=model_directory)[-1]
    assert face.eye_openness is None and face.confidence > 0.9
    assert load_models(model_directory).model_hash != models.model_hash


def test_directory_uses_its_own_signature_basis_or_the_bundled_one_if_it_predates_it(model_directory, models):
    manifest_path, path = model_directory / "manifest.json", model_directory / "signature_basis.npz"
    manifest = json.loads(manifest_path.read_text())
    np.savez(path, mean=np.ones(3), components=np.eye(3))
    manifest["sha256"][path.name] = compute_checksum(path)
    manifest_path.write_text(json.dumps(manifest))
    assert load_models(model_directory).signature_basis.mean.tolist() == [1, 1, 1]
    assert load_models(model_directory).model_hash != models.model_hash

    del manifest["sha256"][path.name]
    path.unlink()
    manifest_path.write_text(json.dumps(manifest))
    for directory in (model_directory, FORMAT1_DIRECTORY / "models"):
        assert np.array_equal(load_models(directory).signature_basis.components, models.signature_basis.components)


def test_hybrid_method_reads_only_the_coarse_forests(model_directory, portrait):
    (model_directory / "forests2.npz").unlink()
    assert [len(faces) for faces in track_images([portrait] * 3, models=model_directory)] == [1, 1, 1]
    with pytest.raises(mvface.ModelError, match="forests2"):
        mvface.Tracker(method="clm", models=model_directory)


def test_smr_method_never_reads_forests(model_directory, portrait):
    for path in model_directory.glob("forests*.npz"):
        path.unlink()
    frames = track_images([portrait] * 3, method="smr", models=model_directory)
    assert [len(faces) for faces in frames] == [1, 1, 1]

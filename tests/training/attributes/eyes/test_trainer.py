import cv2
import numpy as np
from rich.progress import Progress

import mvface
from mvface.attributes.eye_network import GAP_MM, EyeNetwork
from mvface.geometry.camera import CameraIntrinsics
from mvface.training.attributes.eyes.annotations import has_gaze_labels
from mvface.training.attributes.eyes.trainer import EyeRecipe, train_eyes
from mvface.training.core.run_context import RunContext
from mvface.utils.onnx_session import open_session


def write_columbia(directory, image, box):
    labels = {"person": [1, 2], "gaze_pitch_yaw": [(0, 5), (10, 0)], "head_yaw": [0, 0]}
    for name in ("train", "eyes"):
        (directory / name).mkdir(parents=True)
    cv2.imwrite(directory / "train/face.png", image)
    np.savez(directory / "train/labels.npz", name=["face"] * 2, box=[box] * 2, **labels)
    cv2.imwrite(directory / "eyes/atlas.webp", image[144:208, 256:384])
    np.savez(directory / "eyes/labels.npz", is_image_left=[True, False], **labels)


def test_smoke_run_exports_a_network_that_the_engine_runs(tmp_path, models, portrait):
    data_directory, path, box = tmp_path / "data", tmp_path / "gaze.onnx", mvface.fit(portrait)[0].box
    assert not has_gaze_labels(data_directory)
    write_columbia(data_directory / "columbia", portrait, box)
    assert has_gaze_labels(data_directory)
    run = RunContext(tmp_path, 0, "data", "cpu", Progress(disable=True))
    train_eyes(run, EyeRecipe().scale_budget(0), data_directory, models, path)

    fit = models.aligner.initialize_fit(portrait, box)
    head_pose = models.pose.estimate_pose(fit, CameraIntrinsics.from_image(portrait, None))
    first, second = EyeNetwork(open_session(path)).measure_eyes(portrait, [fit] * 2, [head_pose] * 2)
    assert np.isfinite(first[:, GAP_MM]).all() and np.allclose(first, second, atol=1e-4, equal_nan=True)


def test_budget_scales_the_example_count():
    recipe = EyeRecipe()
    assert recipe.scale_budget(1) == recipe
    assert recipe.scale_budget(0.5) == EyeRecipe(epoch_count=recipe.epoch_count // 2, state_examples_per_source=1500)

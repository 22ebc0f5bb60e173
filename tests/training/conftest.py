from pathlib import Path

import cv2
import numpy as np
import pytest
from support import format_pts, write_clip

import mvface
from mvface.geometry.landmarks import LANDMARK_COUNT, NOSE_TIP, OUTER_EYE_CORNERS

TRAIN_EXTRA_PACKAGES = ("torch", "scipy", "onnx", "timm")
# Relative to this directory. Every other test module must run without the `train` extra.
MODULES_NEEDING_TRAIN_EXTRA = {
    "attributes/test_attribute_trainers.py",
    "attributes/eyes/test_trainer.py",
    "augmentation/test_augmenter.py",
    "baselines/test_cascade.py",
    "baselines/test_networks.py",
    "baselines/test_train.py",
    "cascade/test_network.py",
    "core/test_batch_loader.py",
    "core/test_optimizers.py",
    "core/test_processes.py",
    "core/test_training_loop.py",
    "detector/test_crop_sampler.py",
    "export/test_onnx_export.py",
    "teacher/test_pseudo_labeling.py",
    "test_train.py",
}


class TrainExtraModule(pytest.Module):
    """A test module that is skipped, before it is imported, if the `train` extra is not installed."""

    def collect(self):
        for package in TRAIN_EXTRA_PACKAGES:
            pytest.importorskip(package, reason=f"needs {package}: run `uv run --extra train pytest`")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.relative_to(Path(__file__).parent).as_posix() in MODULES_NEEDING_TRAIN_EXTRA:
        return TrainExtraModule.from_parent(parent, path=module_path)
    return None


@pytest.fixture(scope="session")
def randomize_weights():
    """A function that perturbs a network. Zero heads and identity batch norms would mask errors."""
    import torch

    def randomize(network):
        torch.manual_seed(0)
        for name, tensor in network.state_dict().items():
            if tensor.is_floating_point():
                tensor += 0.5 * torch.rand_like(tensor) if "running_var" in name else 0.05 * torch.randn_like(tensor)
        return network.eval()

    return randomize


@pytest.fixture
def stage_network(models, randomize_weights):
    from mvface.training.cascade.network import StageNetwork

    return randomize_weights(StageNetwork(models.shape, np.full(84, 0.1), 60))


@pytest.fixture(scope="session")
def sample_stage_inputs():
    """A function that returns random patches and params for `stage_network`."""
    import torch

    def sample_inputs(face_count):
        patches = (128 + 32 * torch.randn(LANDMARK_COUNT, face_count, 324)).clamp(0, 255).byte()
        return patches, 0.02 * torch.randn(face_count, 84)

    return sample_inputs


@pytest.fixture(scope="session")
def landmark_dataset(tmp_path_factory, demo_images):
    """The minimal data directory: demo frames with model-labelled .pts files."""
    root = tmp_path_factory.mktemp("images")
    for index in range(0, len(demo_images), 3):
        image = demo_images[index][::2, ::2]
        cv2.imwrite(root / f"frame{index}.jpg", image)
        (root / f"frame{index}.pts").write_text(format_pts(mvface.fit(image)[0].landmarks))
    return root


@pytest.fixture(scope="session")
def synthetic_dataset(tmp_path_factory, demo_images):
    """A data directory with every training dataset, made of model-labelled demo frames."""
    root = tmp_path_factory.mktemp("data")
    write_landmark_and_box_datasets(root, [image[::2, ::2] for image in demo_images[::2]])
    write_image(root / "fairface/one.jpg", demo_images[0][100:320, 210:430])
    texture = np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8)
    write_image(root / "backgrounds/texture.jpg", cv2.resize(texture, (512, 512)))

    write_image(root / "masks/train/one.jpg", demo_images[0])
    np.savez(root / "masks/train/labels.npz", name=["one"], box=[mvface.fit(demo_images[0])[0].box])

    (root / "eyes").mkdir()
    open_eye, closed_eye = (cv2.resize(demo_images[index][160:200, 265:305, 1], (24, 24)) for index in (0, 15))
    np.savez(root / "eyes/cew.npz", open=[open_eye], closed=[closed_eye])

    (root / "blinks").mkdir()
    write_clip(root / "blinks/000001.mp4", demo_images[14:16])
    corners = ",".join(map(str, mvface.fit(demo_images[0])[0].landmarks[OUTER_EYE_CORNERS].ravel()))
    rows = f"frame,blink_id,closed,x36,y36,x45,y45\n0,-1,0,{corners}\n1,0,1,{corners}\n"
    (root / "blinks/000001.csv").write_text(rows)
    return root


def write_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, image)


def write_landmark_and_box_datasets(root, images):
    """Write odd `images` as 300-W, and even ones as AFLW2000, FDDB and Pointing'04."""
    rng = np.random.default_rng(0)
    aflw_labels = {key: [] for key in ("name", "points", "occlusion", "points_3d", "pitch_yaw_roll")}
    fddb_rows = ["file,x0,y0,x1,y1"]
    pointing04_rows = ["file,person,tilt,pan,cx,cy,w,h"]
    for index, image in enumerate(images):
        face = mvface.fit(image)[0]
        name = f"frame{index}"
        points = face.landmarks + rng.normal(0, 0.2, (LANDMARK_COUNT, 2)).astype(np.float32)
        if index % 2:
            write_image(root / f"300w/afw/{name}.jpg", image)
            (root / f"300w/afw/{name}.pts").write_text(format_pts(points))
            continue
        depths = 40 - 0.025 * np.sum((points - points[NOSE_TIP]) ** 2 * (1, 0.3), axis=1)
        is_hidden = np.arange(LANDMARK_COUNT) == index % LANDMARK_COUNT
        aflw_labels["name"].append(name)
        aflw_labels["points"].append(np.where(is_hidden[:, None], np.nan, points))
        aflw_labels["occlusion"].append(2 * is_hidden)
        aflw_labels["points_3d"].append(np.c_[points, depths])
        aflw_labels["pitch_yaw_roll"].append(face.pose)
        for directory in ("aflw2000/train", "fddb/train", "pointing04"):
            write_image(root / directory / f"{name}.jpg", image)
        x0, y0, x1, y1 = face.box
        fddb_rows.append(f"{name}.jpg,{x0},{y0 - 30},{x1},{y1}")
        pointing04_rows.append(f"{name}.jpg,1,0,0,{(x0 + x1) / 2},{(y0 + y1) / 2},{x1 - x0},{y1 - y0}")
    np.savez(root / "aflw2000/train/labels.npz", **aflw_labels)
    (root / "fddb/train/boxes.csv").write_text("\n".join(fddb_rows))
    (root / "pointing04/labels.csv").write_text("\n".join(pointing04_rows))

import numpy as np
import pytest
import torch

from mvface.training.baselines.networks import SmrNetwork
from mvface.training.cascade.export import export_stage
from mvface.training.cascade.importer import import_stage
from mvface.training.cascade.network import StageNetwork
from mvface.training.detector.importer import import_detector
from mvface.training.detector.network import DetectorNetwork
from mvface.training.detector.trainer import export_detector
from mvface.training.export.float_onnx import export_onnx
from mvface.training.export.quantization import round_weights_gptq
from mvface.utils.onnx_session import open_session


def compute_relative_error(actual, expected):
    return float((torch.from_numpy(actual) - expected).norm() / (expected - expected.mean()).norm())


@torch.no_grad()
def measure_export_error(network, sample_inputs, path):
    """Export a stage, and return the larger error of its outputs on inputs outside the calibration set."""
    patches, params = sample_inputs(300)
    export_stage(network, {"windows": patches.numpy(), "params": params.numpy()}, path)
    patches, params = sample_inputs(20)
    update, confidences = open_session(path).run(None, {"windows": patches.numpy(), "params": params.numpy()})
    expected_update, logits = network(patches, params)
    return max(compute_relative_error(update, expected_update), compute_relative_error(confidences, logits.sigmoid()))


def test_export_stage_matches_torch_and_prunes_constant_units(stage_network, sample_stage_inputs, tmp_path):
    full_path, pruned_path = tmp_path / "full.onnx", tmp_path / "pruned.onnx"
    assert measure_export_error(stage_network, sample_stage_inputs, full_path) < 0.06
    assert full_path.stat().st_size < 0.7 * sum(parameter.nbytes for parameter in stage_network.parameters())

    for linear, norm, _ in (stage_network.hidden_layer, stage_network.residual_layer):
        linear.weight.data[:200] = 0
        norm.bias.data[:100] = 2
    assert measure_export_error(stage_network, sample_stage_inputs, pruned_path) < 0.06
    assert pruned_path.stat().st_size < 0.6 * full_path.stat().st_size


def test_export_detector_matches_torch_at_another_image_size(randomize_weights, tmp_path):
    network = randomize_weights(DetectorNetwork())
    image = torch.randint(256, (1, 9, 33, 16), dtype=torch.uint8)
    export_detector(network, torch.randint(256, (50, 20, 20, 16), dtype=torch.uint8), tmp_path / "detector.onnx")
    (output_map,) = open_session(tmp_path / "detector.onnx").run(None, {"image": image.numpy()})
    assert compute_relative_error(output_map, network(image).detach()) < 0.03


@pytest.mark.parametrize("is_widened", [False, True])
@pytest.mark.parametrize("is_training", [False, True])
@torch.no_grad()
def test_import_stage_inverts_export(models, stage_network, sample_stage_inputs, tmp_path, is_widened, is_training):
    network = stage_network.create_widened_copy() if is_widened else stage_network
    network.hidden_layer[0].weight[:100] = network.residual_layer[0].weight[50:150] = 0  # pruned at other indices
    patches, params = sample_stage_inputs(300)
    inputs = {"windows": patches.numpy(), "params": params.numpy()}
    export_stage(network, inputs, tmp_path / "stage.onnx")
    imported = import_stage(StageNetwork(models.shape, np.full(84, 0.3), 60), inputs, tmp_path / "stage.onnx")
    update, confidences = open_session(tmp_path / "stage.onnx").run(None, inputs)
    imported_update, logits = imported.train(is_training)(patches, params)
    assert compute_relative_error(update, imported_update) < 0.06
    assert compute_relative_error(confidences, logits.sigmoid()) < 0.06


@torch.no_grad()
def test_import_detector_inverts_export(randomize_weights, tmp_path):
    network, imported = randomize_weights(DetectorNetwork()), DetectorNetwork()
    images = torch.randint(256, (50, 20, 20, 16), dtype=torch.uint8)
    export_detector(network, images, tmp_path / "detector.onnx")
    import_detector(imported, images, tmp_path / "detector.onnx")
    assert compute_relative_error(imported(images).numpy(), network(images)) < 0.03


def test_export_onnx_matches_torch_for_smr_network(tmp_path):
    torch.manual_seed(0)
    network = SmrNetwork(np.ones(5)).eval()
    patches = torch.randint(256, (68, 1, 31 * 31), dtype=torch.uint8)
    torch.nn.init.normal_(network.head.weight)
    export_onnx(network, {"windows": patches}, ["update"], tmp_path / "stage.onnx")
    (update,) = open_session(tmp_path / "stage.onnx").run(None, {"windows": patches.numpy()})
    assert update == pytest.approx(network(patches).detach().numpy(), rel=1e-3)


def test_round_weights_gptq_has_lower_output_error_than_nearest_rounding():
    torch.manual_seed(0)
    weights = 10 * torch.randn(2, 8, 40)
    inputs = torch.randn(2, 40, 5) @ torch.randn(2, 5, 500)
    rounded = round_weights_gptq(weights, inputs, 63)
    assert torch.equal(rounded, rounded.round())
    assert ((rounded - weights) @ inputs).norm() < 0.6 * ((weights.round() - weights) @ inputs).norm()

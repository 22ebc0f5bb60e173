import torch

from mvface.training.cascade.examples import StageBatch


def test_widened_copy_has_same_output(stage_network, sample_stage_inputs):
    inputs = sample_stage_inputs(2)
    widened = stage_network.create_widened_copy()
    assert widened.patch_layer.weight.numel() == 4 * stage_network.patch_layer.weight.numel()
    assert torch.allclose(widened(*inputs)[0], stage_network(*inputs)[0], atol=1e-4)


def test_compute_loss_ignores_unlabeled_landmarks(stage_network, sample_stage_inputs):
    labeled = (torch.arange(68) >= 8).float().expand(2, -1)
    patches, _ = sample_stage_inputs(2)
    batch = StageBatch(patches, torch.zeros(2, 84), torch.zeros(2, 68, 2), labeled, labeled)
    outputs = stage_network(batch.patches, batch.params)

    def compute_loss(target_offsets):
        return stage_network.compute_loss(batch._replace(target=target_offsets[..., None].expand(-1, -1, 2)), *outputs)

    loss = stage_network.compute_loss(batch, *outputs)
    assert compute_loss(1 - labeled) == loss
    assert compute_loss(labeled) > loss

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mvface.alignment.cascade import build_stage_inputs
from mvface.imaging.face_roi import FaceRoi
from mvface.utils.onnx_session import get_binding


@pytest.mark.parametrize("batch_size", [1, 3])
def test_binding_gives_the_same_outputs_as_a_plain_run(models, portrait, batch_size):
    stage = models.stages[-1]
    for left_px in (240, 250):  # the second run reuses the arrays
        batch = [models.shape.initialize_from_box((left_px + i, 140, 400, 300)) for i in range(batch_size)]
        estimates = [(FaceRoi(portrait, params, 1.0), params) for params in batch]
        inputs = build_stage_inputs(models.shape, estimates, stage.width_px)
        binding = get_binding(stage.network, batch_size)
        for array, values in zip(binding.inputs, inputs.values(), strict=True):
            array[:] = values
        binding.run_network()
        for output, expected in zip(binding.outputs, stage.network.run(None, inputs), strict=True):
            assert np.array_equal(output, expected)


def test_binding_is_reused_within_a_thread_only(models):
    network = models.stages[-1].network
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(get_binding, network, 1).result()
    assert get_binding(network, 1) is get_binding(network, 1) is not other

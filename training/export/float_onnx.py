"""Exports a network to ONNX without quantization."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from mvface.training.core.files import write_atomically

OPSET_VERSION = 18


def export_onnx(
    network: nn.Module, inputs: dict[str, Tensor], output_names: list[str], path: Path, dynamic_shapes: Any = None
) -> None:
    """Write `network` to `path`.

    Args:
        network: The network, which is switched to evaluation mode.
        inputs: Example inputs by ONNX name, in the order of the arguments of `forward`.
        output_names: The ONNX names of the outputs.
        path: The file to write.
        dynamic_shapes: Passed to `torch.onnx.export`.
    """
    with _suppress_log_warnings(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=output_names,
            dynamic_shapes=dynamic_shapes,
            opset_version=OPSET_VERSION,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's metadata contains stack traces, and therefore paths on the training machine.
    for element in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del element.metadata_props[:]
    with write_atomically(path) as temporary_path:
        onnx.save(model, temporary_path)


@contextmanager
def _suppress_log_warnings() -> Iterator[None]:
    """The exporter logs warnings about operators that these networks do not use."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)

"""ONNX Runtime sessions that use no CPU while idle, and reusable buffers for their inputs and outputs."""

import functools
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

type Session = onnxruntime.InferenceSession

_DTYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}
_MAX_BINDINGS_PER_THREAD = 32

onnxruntime.disable_telemetry_events()  # the Windows build ignores ORT_DISABLE_TELEMETRY


class Binding(NamedTuple):
    """Arrays that `run_network` reads and overwrites in place, which saves a sixth of a small network's run time."""

    inputs: list[np.ndarray]
    outputs: list[np.ndarray]
    run_network: Callable[[], None]


def open_session(path: Path) -> Session:
    """Load the ONNX model at `path` for single-threaded CPU inference."""
    options = onnxruntime.SessionOptions()
    # The networks are too small to gain from a thread pool, whose threads would spin between frames.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def get_binding(session: Session, batch_size: int) -> Binding:
    """Return the calling thread's binding of `session`, with `batch_size` for every dynamic dimension."""
    return _thread_cache.get_binding(session, batch_size)


def _create_binding(session: Session, batch_size: int) -> Binding:
    def bind_arrays(nodes: Sequence[onnxruntime.NodeArg], bind: Callable[..., None]) -> list[np.ndarray]:
        arrays = []
        for node in nodes:
            shape = [size if isinstance(size, int) else batch_size for size in node.shape]
            arrays.append(np.empty(shape, _DTYPES[node.type]))
            bind(node.name, onnxruntime.OrtValue.ortvalue_from_numpy(arrays[-1]))
        return arrays

    io_binding = session.io_binding()
    inputs = bind_arrays(session.get_inputs(), io_binding.bind_ortvalue_input)
    outputs = bind_arrays(session.get_outputs(), io_binding.bind_ortvalue_output)
    return Binding(inputs, outputs, functools.partial(session.run_with_iobinding, io_binding))


class _ThreadCache(threading.local):
    def __init__(self) -> None:
        self.get_binding = functools.lru_cache(_MAX_BINDINGS_PER_THREAD)(_create_binding)


_thread_cache = _ThreadCache()

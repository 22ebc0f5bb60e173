"""Compiles the kernels in two processes on the first run, because numba compiles serially within one process."""

import gc
import os
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np

from mvface.app.runtime import exit_status
from mvface.app.runtime.environment import configure_runtime
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, compose_params
from mvface.model_bundle import load_models
from mvface.rendering.rasterizer import warm_up_rasterizer
from mvface.tracking.config import DEFAULT_CONFIG, TrackerConfig
from mvface.tracking.warm_up import warm_up_attributes, warm_up_cascade, warm_up_forests
from mvface.utils import jit
from mvface.utils.memory import is_memory_low

_MIN_LLVM_BYTES = 64 * 2**20  # LLVM aborts the process if an allocation fails


def precompile_kernels(config: TrackerConfig = DEFAULT_CONFIG) -> None:
    """If numba's cache is cold, compile the cascade here while a child process compiles the other kernels.

    If the child fails, its kernels are compiled on first use. The method "smr" in `config` needs no forests.
    """
    if is_memory_low(_MIN_LLVM_BYTES):
        raise MemoryError("cannot load the kernels")
    if not _probe_for_cache_miss():
        return
    with _start_compiler(config.method) as child:
        warm_up_cascade(replace(load_models(), landmarks_3d=None, action_units=None))
        warm_up_rasterizer()
        child.wait()  # leaving the block closes the child's standard input, which terminates it


def _start_compiler(method: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", __name__, method]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _probe_for_cache_miss() -> bool:
    """Call one small kernel, and return whether that caused the first compilation in this process."""
    had_compiled = jit.compilation_listener.has_started
    params = np.zeros(SIMILARITY_PARAM_COUNT, np.float32)
    compose_params(params, params)
    return jit.compilation_listener.has_started and not had_compiled


def _exit_with_parent() -> None:
    """Exit this process when its standard input closes, which the parent's death also causes."""
    pipe_descriptor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, a pending read of standard input can block DLL loading

    def wait_for_end_of_file() -> None:
        os.read(pipe_descriptor, 1)
        os._exit(exit_status.FAILURE)

    threading.Thread(target=wait_for_end_of_file, daemon=True).start()


if __name__ == "__main__":
    _exit_with_parent()
    configure_runtime()
    gc.disable()
    warm_up_attributes(load_models())
    warm_up_forests(load_models(), sys.argv[1])
    os._exit(0)  # the parent is waiting, and numba's teardown takes half a second

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from mvface.app.runtime.environment import configure_runtime

configure_runtime()
import numba
import numpy as np

assert not any(name.startswith("scipy") for name in sys.modules)
assert numba.njit(lambda vector: vector @ vector)(np.ones(3)) == 3
"""


def test_configure_runtime_defers_scipy_until_a_kernel_needs_blas():
    pytest.importorskip("scipy")
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)

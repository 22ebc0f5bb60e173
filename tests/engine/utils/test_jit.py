import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import mvface
from mvface.utils.jit import KERNEL_PACKAGES

ENGINE_DIRECTORY = Path(mvface.__file__).parent


def run_python(*arguments, cwd=None, **variables):
    command = [sys.executable, *arguments]
    result = subprocess.run(command, env=os.environ | variables, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_kernels_stay_in_bounds_on_degenerate_input(tmp_path):
    run_python(Path(__file__).with_name("fuzz_kernels.py"), NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))


def test_cache_is_invalidated_when_callee_in_other_file_changes(tmp_path):
    package = shutil.copytree(ENGINE_DIRECTORY, tmp_path / "mvface", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "geometry/caller.py").write_text(
        "from mvface.geometry.callee import get_value\n"
        "from mvface.utils.jit import jit_kernel\n"
        "@jit_kernel\n"
        "def run_kernel(): return get_value()\n"
        "print(run_kernel(), run_kernel.stats.cache_hits.total())\n"
    )
    outputs = []
    for value in (1, 1, 22):
        source = f"from mvface.utils.jit import jit_helper\n@jit_helper\ndef get_value(): return {value}\n"
        (package / "geometry/callee.py").write_text(source)
        outputs.append(run_python("-c", "import mvface.geometry.caller", cwd=tmp_path))
    assert outputs == ["1 0", "1 1", "22 0"]


def test_cache_key_covers_every_package_that_defines_kernels():
    paths = [path for path in ENGINE_DIRECTORY.rglob("*.py") if "@jit_" in path.read_text(encoding="utf-8")]
    packages = {path.relative_to(ENGINE_DIRECTORY).parts[0] for path in paths}
    assert "alignment" in packages and packages - {"training"} <= set(KERNEL_PACKAGES)


@pytest.mark.parametrize("damage", ["empty index", "truncated data", "unwritable"])
def test_unusable_cache_is_a_cache_miss(tmp_path, damage):
    (tmp_path / "kernel.py").write_text(
        "from mvface.utils.jit import jit_kernel\n"
        "@jit_kernel\n"
        "def run_kernel(): return 7\n"
        "print(run_kernel(), run_kernel.stats.cache_hits.total())\n"
    )
    run_kernel = partial(run_python, tmp_path / "kernel.py", NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert run_kernel() == "7 0"
    (path,) = tmp_path.rglob("*.nbc" if damage == "truncated data" else "*.nbi")
    path.write_bytes(path.read_bytes()[: 99 * (damage == "truncated data")])
    if damage == "unwritable":  # unlike permissions, this stops root too
        path.unlink()
        path.mkdir()
    assert [run_kernel(), run_kernel()] == ["7 0", "7 0" if damage == "unwritable" else "7 1"]

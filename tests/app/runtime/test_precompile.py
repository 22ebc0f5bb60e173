import os
from unittest.mock import MagicMock

import pytest
from support import run_command, write_clip

from mvface.app.runtime import precompile
from mvface.attributes import action_units, landmarks_3d
from mvface.tracking.config import TrackerConfig
from mvface.tracking.tracker import Tracker
from mvface.tracking.warm_up import warm_up_attributes


def test_compilation_notice_is_printed_only_on_a_cold_cache(tmp_path, portrait):
    clip = write_clip(tmp_path / "clip.mp4", [portrait, portrait, portrait * 0])
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    cold_run = run_command("track", clip, env=environment)
    warm_run = run_command("track", clip, env=environment)
    assert cold_run.returncode == warm_run.returncode == 0
    notice, _ = cold_run.stderr.splitlines()
    (summary,) = warm_run.stderr.splitlines()
    assert "compiling" in notice and "3 frames" in summary


@pytest.mark.parametrize("method", ["hybrid", "smr"])
def test_child_compiles_for_the_configured_method(monkeypatch, method):
    start_compiler = MagicMock()
    monkeypatch.setattr(precompile, "_start_compiler", start_compiler)
    monkeypatch.setattr(precompile, "_probe_for_cache_miss", lambda: True)
    precompile.precompile_kernels(TrackerConfig(method=method))
    start_compiler.assert_called_once_with(method)


def test_child_compiles_the_signatures_that_tracking_uses(models, portrait):
    kernels = action_units._compute_features, action_units._compute_probabilities, landmarks_3d._estimate_camera_points
    warm_up_attributes(models)
    signatures = [kernel.signatures for kernel in kernels]
    assert Tracker().update(portrait, 0)
    assert all(signatures) and [kernel.signatures for kernel in kernels] == signatures

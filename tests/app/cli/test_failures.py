"""Failures that native libraries and click would misreport."""

import sys

import numpy as np
import pytest
from support import assert_cli_error, run_command, write_clip

from mvface.app.cli import main


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_AS")
@pytest.mark.parametrize("limit_mb", [300, 550, 650, 800])
def test_lack_of_memory_is_named(tmp_path, limit_mb):
    import resource

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (limit_mb * 10**6,) * 2)

    path = write_clip(tmp_path / "a.mp4", [np.zeros((4320, 7680, 3), np.uint8)] * 4)
    assert_cli_error(run_command("track", path, preexec_fn=limit_memory), "not enough memory")


@pytest.mark.parametrize(("error", "expected_error"), [(EOFError, EOFError), (KeyboardInterrupt, SystemExit)])
def test_only_an_interrupt_exits_with_130(monkeypatch, error, expected_error):
    def raise_error(**_):
        raise error

    monkeypatch.setattr(main.cameras_command, "callback", raise_error)
    monkeypatch.setattr(sys, "argv", ["mvface", "cameras"])
    with pytest.raises(expected_error) as raised:
        main.main()
    assert getattr(raised.value, "code", 130) == 130

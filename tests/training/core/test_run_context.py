from dataclasses import replace

from rich.progress import Progress

from mvface.training.core.run_context import RunContext


def test_checkpoint_path_depends_on_seed_data_and_settings(tmp_path):
    run = RunContext(tmp_path, 0, "data", "cpu", Progress(disable=True))
    path = run.get_checkpoint_path("a", 1)
    assert run.get_checkpoint_path("a", 1) == path
    assert replace(run, seed=1).get_checkpoint_path("a", 1) != path
    assert replace(run, data_digest="x").get_checkpoint_path("a", 1) != path
    assert run.get_checkpoint_path("a", 2) != path

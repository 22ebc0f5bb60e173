import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import psutil
from process_support import start_process
from support import assert_cli_error, read_csv, wait_until


def kill_first_worker():
    wait_until(multiprocessing.active_children)
    multiprocessing.active_children()[0].kill()


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_killed_worker_fails_one_clip(run_cli, tmp_path, write_tiny_clip):
    for stem in "abcd":
        write_tiny_clip(f"in/{stem}.mp4")
    with ThreadPoolExecutor() as thread_pool:
        thread_pool.submit(kill_first_worker)
        result = run_cli("track", "in", "--out-dir", "out", "--write", "csv", "--jobs", "2")
    assert result.returncode == 1 and "its worker process crashed or was killed" in result.stderr
    assert "4 clips: 1 failed, 3 tracked" in result.stderr
    assert [len(read_csv(path)) for path in tmp_path.glob("out/*.csv")] == [2] * 3


def test_workers_and_directory_lock_last_only_as_long_as_the_parent(run_cli, tmp_path, batch_command, write_tiny_clip):
    arguments = ["track", write_tiny_clip("other/e.mp4"), "--out-dir", "out", "--write", "csv"]
    with start_process([*batch_command, "--jobs", "2"]) as process:
        wait_until(lambda: list(tmp_path.glob("out/*.partial.csv")))
        children = psutil.Process(process.pid).children(recursive=True)
        assert_cli_error(run_cli(*arguments), "another batch is writing to out")
        process.kill()
    assert len(children) >= 2
    wait_until(lambda: not any(map(is_running, children)))
    assert run_cli(*arguments).returncode == 0

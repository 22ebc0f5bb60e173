import signal
from unittest.mock import Mock

from support import read_csv

from mvface.app.runtime.cancellation import CancellationToken
from mvface.app.runtime.job import Job, run_job
from mvface.outputs.config import OutputConfig


def test_token_keeps_the_first_signal_and_runs_only_registered_callbacks():
    token, callback = CancellationToken(), Mock()
    with token.register_callback(callback):
        callback.assert_not_called()
        token.cancel(signal.SIGINT)
    token.cancel(signal.SIGTERM)
    callback.assert_called_once()
    assert token.is_canceled and token.signal_number == signal.SIGINT


def test_canceled_token_runs_a_new_callback_immediately():
    token, callback = CancellationToken(), Mock()
    token.cancel()
    with token.register_callback(callback):
        callback.assert_called_once()


def test_cancellation_stops_only_the_job_that_has_the_token(tmp_path):
    job = Job("demo", OutputConfig({"csv": tmp_path / "out.csv"}, overwrite=True))
    token = CancellationToken()
    canceled = run_job(job, lambda *_: token.cancel(), token)
    assert (
        canceled.was_interrupted and 0 < canceled.completeness.frame_count == len(read_csv(tmp_path / "out.csv")) < 240
    )
    completed = run_job(job)
    assert not completed.was_interrupted and completed.completeness.frame_count == 240

"""Runs `mvface track` on SOURCE with video and CSV output, and reports memory and CPU time per frame over the run."""

import itertools
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
import psutil
from clips import write_looped_video, write_resized_video
from commands import build_command

_POLL_INTERVAL_S = 0.05
_CSV_TAIL_BYTES = 4000  # contains at least one complete row
_REPORT_POSITIONS = 0.1, 0.3, 0.5, 0.7, 0.9  # fractions of the run; start-up and shutdown are excluded


class _Sample(NamedTuple):
    frame_index: int
    resident_mb: float
    cpu_time_s: float


def _read_last_frame_index(csv_path: Path) -> int:
    """Return the frame index in the last complete row of a CSV file that is being written, or 0 if there is none."""
    with suppress(OSError, ValueError, IndexError), csv_path.open("rb") as file:
        file.seek(-_CSV_TAIL_BYTES, os.SEEK_END)
        return int(file.read().splitlines()[-2].partition(b",")[0])
    return 0


def _sample_track_command(source: str, work_directory: Path) -> list[_Sample]:
    csv_path = work_directory / "out.csv"
    process = psutil.Popen(build_command("track", source, "--video", work_directory / "out.mp4", "--csv", csv_path))
    partial_path = csv_path.with_suffix(".partial.csv")
    samples = []
    with suppress(psutil.NoSuchProcess):
        while process.poll() is None:
            resident_mb = process.memory_info().rss / 1e6
            cpu_times = process.cpu_times()
            frame_index = _read_last_frame_index(partial_path)
            samples.append(_Sample(frame_index, resident_mb, cpu_times.user + cpu_times.system))
            time.sleep(_POLL_INTERVAL_S)
    return samples


@click.command(help=__doc__)
@click.argument("source")
@click.option("--loop-minutes", default=0.0, help="Resize SOURCE to 320x240, and loop it for this duration.")
def main(source: str, loop_minutes: float) -> None:
    with tempfile.TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        if loop_minutes:
            resized_video = write_resized_video(source, (320, 240), work_directory / "resized.mp4")
            source = str(write_looped_video(resized_video, 60 * loop_minutes, work_directory / "looped.mp4"))
        samples = _sample_track_command(source, work_directory)

    print(f"peak {max(sample.resident_mb for sample in samples):.0f} MB")
    for start, end in itertools.pairwise(samples[int(len(samples) * position)] for position in _REPORT_POSITIONS):
        frame_count = end.frame_index - start.frame_index
        if frame_count > 0:  # in a short run, an interval may lie entirely within start-up
            cpu_ms_per_frame = 1000 * (end.cpu_time_s - start.cpu_time_s) / frame_count
            print(
                f"frames {start.frame_index}-{end.frame_index}: {end.resident_mb:.0f} MB, "
                f"{cpu_ms_per_frame:.2f} ms of CPU time per frame"
            )


if __name__ == "__main__":
    main()

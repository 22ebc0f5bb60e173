"""The table of outputs, from which the commands' options and a batch's `--write` are generated.

To add an output, write a `Sink` and add one row. This module has no heavy imports, because `--help` reads it.
"""

from typing import NamedTuple


class SinkSpec(NamedTuple):
    """One kind of output.

    Attributes:
        factory: What constructs the `Sink`, as "module:name" below `mvface`. It is imported on demand.
        metavar: The option's value in `--help`.
        help: The option's description.
        commands: The commands that have the option.
        batch_suffix: Follows a clip's name in a batch, or is None if a batch cannot write this output.
        default_port: For a network output, the loopback port to use if the option has no value.
    """

    factory: str
    metavar: str
    help: str
    commands: tuple[str, ...]
    batch_suffix: str | None = None
    default_port: int | None = None


_TRACK, _MONITOR, _BOTH = ("track",), ("monitor",), ("track", "monitor")

# By option name, which batch journals also store. Sinks open in this order, so those that can reject a source come
# first. They get each result in reverse order, so that the slow ones delay no other.
SINKS = {
    "video": SinkSpec(
        "outputs.video.video_sink:open_annotated_output",
        "OUT.mp4",
        "Write the video, or a photo as .png or .jpg, with the overlay.",
        _BOTH,
        ".mp4",
    ),
    "summary": SinkSpec(
        "outputs.tables.summary:SummarySink", "OUT.csv|-", "Write one row per person.", _TRACK, ".summary.csv"
    ),
    "crops": SinkSpec(
        "outputs.images.crop_sink:CropSink", "DIR", "Write a 224x224 JPEG of every face.", _TRACK, ".crops"
    ),
    "report": SinkSpec("driver.sinks:ReportSink", "OUT.html", "Write an HTML report of the drive.", _MONITOR, ".html"),
    "parquet": SinkSpec(
        "outputs.tables.parquet_sink:ParquetSink", "OUT.parquet", "Write the CSV's rows, typed.", _TRACK, ".parquet"
    ),
    "pts": SinkSpec("outputs.tables.text_sinks:PtsSink", "OUT.pts", "Write an image's largest face.", _TRACK),
    "csv": SinkSpec("outputs.tables.text_sinks:CsvSink", "OUT.csv", "Write one row per face and frame.", _BOTH, ".csv"),
    "events": SinkSpec(
        "driver.sinks:EventSink", "OUT.jsonl|-", "Write one JSON line per event.", _MONITOR, ".events.jsonl"
    ),
    "jsonl": SinkSpec(
        "outputs.tables.text_sinks:JsonLinesSink", "OUT|-", "Write one JSON line per frame.", _TRACK, ".jsonl"
    ),
    "opentrack": SinkSpec(
        "outputs.network.opentrack:OpentrackSink",
        "[HOST:PORT]",
        "Send the head pose over UDP, by default to 127.0.0.1:4242.",
        _TRACK,
        None,
        4242,
    ),
}
BATCH_SUFFIXES = {name: spec.batch_suffix for name, spec in SINKS.items() if spec.batch_suffix}
SINKS_WITH_METADATA_FILE = ("csv", "summary")

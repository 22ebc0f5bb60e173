"""The annotated video output."""

from contextlib import ExitStack, closing
from pathlib import Path

from mvface.outputs.sink import Sink, SinkContext
from mvface.outputs.video.video_writer import VideoWriter
from mvface.rendering.overlay import build_primitives
from mvface.result import Result
from mvface.sources.devices.microphone import open_microphone


class VideoSink(Sink):
    """A video that starts at time 0. Raises `SourceError` if the microphone is requested and cannot be used."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        config, source = context.config, context.source
        self._layers, self._start_s = config.layers, source.start_s
        with ExitStack() as stack:
            microphone = stack.enter_context(open_microphone(source)) if config.records_microphone else None
            audio = microphone or (source.audio_track if config.copies_audio else None)
            partial_path = context.transaction.stage_file(path)
            self._writer = VideoWriter(path, source.rate_hz, source.color_tags, audio, source.is_live, partial_path)
            stack.enter_context(closing(self._writer))
            self._resources = stack.pop_all()

    def write_result(self, result: Result) -> None:
        primitives = build_primitives(result, self._layers, self._writer.compute_viewport(result.size_px))
        self._writer.write(result.buffer, result.time_s - self._start_s, primitives, result.captured_s)

    def close(self) -> None:
        self._resources.close()

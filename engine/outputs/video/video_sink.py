"""The annotated video output."""

import math
from contextlib import ExitStack, closing
from pathlib import Path

from mvface.outputs.files.names import IMAGE_FORMAT_BY_SUFFIX
from mvface.outputs.sink import Sink, SinkContext
from mvface.outputs.video.video_writer import VideoWriter
from mvface.rendering.overlay import build_primitives
from mvface.result import Result
from mvface.sources.devices.microphone import open_microphone

_DURATION_TOLERANCE_S = 1.0


class VideoSink(Sink):
    """A video that starts at time 0. Raises `SourceError` if the microphone is requested and cannot be used."""

    def __init__(self, path: Path, context: SinkContext) -> None:
        config, source = context.config, context.source
        self._context, self._layers, self._start_s = context, config.layers, source.start_s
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
        self._context.completeness.audio_error = self._writer.audio_error  # other sinks close first

    def close(self) -> None:
        context, duration_s = self._context, self._context.source.duration_s or math.inf
        if context.completeness.has_ended:  # the duration bounds the silence before a corrupt audio timestamp
            self._writer.audio_end_s = min(context.end_s - self._start_s, duration_s + _DURATION_TOLERANCE_S)
        self._resources.close()
        context.completeness.audio_error = self._writer.audio_error


def open_annotated_output(path: Path, context: SinkContext) -> Sink:
    """Return the sink for a video or, if `path` has the suffix of an image, for an image."""
    if path.suffix.lower() not in IMAGE_FORMAT_BY_SUFFIX:
        return VideoSink(path, context)
    from mvface.outputs.images.image_sink import ImageSink  # deferred: it imports Pillow

    return ImageSink(path, context)

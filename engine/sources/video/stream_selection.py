"""Selects the video and audio streams of a container, and determines their frame rate."""

import av
from av.container import InputContainer
from av.stream import Disposition

from mvface.errors import SourceError

_HEIF_BRANDS = ("mif1", "msf1", "avif", "avis", "heic")
_MAX_CODEC_RATE_HZ = 1000  # a higher value is the resolution of the codec's clock


def select_video_stream(container: InputContainer, source_name: str) -> av.VideoStream:
    """Return the default video stream of `container`, or its first if none is flagged, or raise `SourceError`."""
    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context and not stream.disposition & Disposition.attached_pic
    ]
    if not streams or container.format.name == "tty":  # FFmpeg renders a text file as terminal output
        raise SourceError(f"cannot read {source_name}: it contains no video stream")
    brands = container.metadata.get("compatible_brands", "")
    if len(streams) > 1 and (container.format.name == "ico" or any(brand in brands for brand in _HEIF_BRANDS)):
        streams = [stream for stream in streams if stream.frames > 1]  # an animation is stored after its still image
    if not streams or container.format.name == "tiff_pipe":  # FFmpeg would decode only the first tile or page
        cause = "it is a TIFF, or a tiled or multi-image file; open a local copy with its image suffix"
        raise SourceError(f"cannot read {source_name}: {cause}")
    return min(streams, key=_rank_stream)


def select_audio_stream(container: InputContainer) -> av.AudioStream | None:
    """Return the default decodable audio stream of `container`, or its first if none is flagged, or None."""
    streams = [
        stream for stream in container.streams.audio if stream.codec_context and stream.codec_context.sample_rate
    ]
    return min(streams, key=_rank_stream, default=None)


def is_elementary_stream(container: InputContainer) -> bool:
    """Return whether `container` is a bare sequence of frames, for which FFmpeg assumes 25 fps."""
    has_no_timestamps = container.format.flags & av.format.Flags.no_timestamps.value
    return bool(has_no_timestamps) or container.format.name.endswith("_pipe")


def get_stated_rate_hz(container: InputContainer, stream: av.VideoStream) -> float | None:
    """Return the frame rate that `container` or the bitstream of `stream` states, or None if neither does."""
    if not is_elementary_stream(container):
        rate = stream.average_rate or stream.guessed_rate
    elif stream.codec_context.name == "mpeg4":  # its headers state a clock resolution and a timestamp per frame
        rate = stream.guessed_rate
    elif stream.codec_rate and stream.codec_rate <= _MAX_CODEC_RATE_HZ:
        rate = stream.codec_rate  # `guessed_rate` falls back to 25 fps for rates such as 120 fps
    else:
        return None
    return float(rate) if rate else None


def _rank_stream(stream: av.stream.Stream) -> bool:
    return not stream.disposition & Disposition.default

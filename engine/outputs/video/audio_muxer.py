"""Copies or transcodes a file's audio into an output video."""

import io
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer

from mvface.errors import SourceError
from mvface.outputs.video.aac_encoder import SAMPLE_RATE_HZ, AacEncoder
from mvface.sources.base import AudioTrack
from mvface.sources.video.containers import describe_error, open_container
from mvface.sources.video.demuxer import requires_scan
from mvface.sources.video.stream_selection import select_audio_stream, select_video_stream
from mvface.sources.video.timeline import Timeline, allows_discontinuities

# By container format, the codecs that both the container and web browsers support.
_PASSTHROUGH_CODECS = {
    "mp4": {"aac", "mp3", "opus", "flac"},
    "matroska": {"aac", "mp3", "opus", "flac"},
    "mov": {"aac", "mp3"},
}
_MAX_TIMESTAMP_JITTER_S = 0.1  # a longer gap in the input is preserved; a shorter one is rounding error
_MAX_SYNC_ERROR_S = 0.03  # replaces that limit in formats with discontinuities, whose timestamps are precise
_SILENCE_CHUNK_SAMPLE_COUNT = 4096
_PREROLL_PACKET_COUNT = 2  # the decoder needs these packets before time 0
_DECODER_PREROLL_S = 1.0
_CORRUPTION_MESSAGE = "some or all of the source's audio cannot be decoded"
_SEEK_PREROLL_S = 10.0  # some containers seek past the target, and audio can be stored ahead of its video


class AudioMuxer:
    """Adds the default audio stream of `audio_track`, if any, to `output`, which must not have started.

    Passthrough codecs are copied, and others are transcoded to AAC. So is trimmed audio, because a packet can be 0.1 s
    long and cannot be cut. `error_message` says why audio was left out, if any was.
    """

    def __init__(self, audio_track: AudioTrack, output: OutputContainer) -> None:
        self.error_message = ""
        self._output = output
        self._origin_s = audio_track.origin_s
        self._is_trimmed = audio_track.is_trimmed
        self._packets: Iterator[av.Packet] = iter(())
        self._next_packet: av.Packet | None = None
        self._resources = ExitStack()
        try:
            if audio_track.location is None:
                raise SourceError("a pipe or a live stream cannot be read twice")
            self._input = self._resources.enter_context(open_container(audio_track.location, "the source again"))
            self._video_stream = select_video_stream(self._input, "the source again")
            if not (stream := select_audio_stream(self._input)):
                raise SourceError("the audio's codec cannot be decoded")
        except SourceError as error:
            self.error_message = str(error)
            return
        self._has_discontinuities = allows_discontinuities(self._input)
        if self._is_trimmed and not requires_scan(audio_track.location, self._input):
            self._seek_before_origin()
        self._packets = self._add_output_stream(stream)

    def mux_until(self, time_s: float, captured_s: float = 0.0) -> None:
        """Write the audio packets that start before `time_s`, measured from the first video frame."""
        while packet := self._next_packet or next(self._packets, None):
            if (packet.dts or 0) * (packet.time_base or 0) >= time_s:
                self._next_packet = packet
                return
            self._next_packet = None
            self._output.mux(packet)

    def finish(self, end_s: float) -> None:
        """Write the remaining audio that starts before `end_s`."""
        self.mux_until(end_s)

    def close(self) -> None:
        """Close the input file."""
        self._resources.close()

    def _seek_before_origin(self) -> None:
        stream = self._video_stream
        timestamp = round((self._origin_s - _SEEK_PREROLL_S) / float(stream.time_base or 1))
        if timestamp > (stream.start_time or 0):
            with suppress(av.FFmpegError):  # the packets are then read from the start
                self._input.seek(timestamp, stream=stream)

    def _add_output_stream(self, input_stream: av.AudioStream) -> Iterator[av.Packet]:
        """Add the stream immediately, and return a lazy iterator over its packets."""
        codec_name = input_stream.codec_context.codec.canonical_name
        format_name = self._output.format.name
        if (
            codec_name in _PASSTHROUGH_CODECS[format_name]
            and not self._is_trimmed
            and _can_mux(input_stream, format_name)
        ):
            return self._copy_packets(input_stream, self._output.add_stream_from_template(input_stream))
        layout = "mono" if input_stream.codec_context.channels == 1 else "stereo"
        max_error_s = _MAX_SYNC_ERROR_S if self._has_discontinuities else _MAX_TIMESTAMP_JITTER_S
        return self._transcode_packets(input_stream, AacEncoder(self._output, layout, max_error_s))

    def _demux_packets(self, input_stream: av.AudioStream) -> Iterator[av.Packet]:
        """Yield packets with timestamps on the timeline of the video source, relative to its first frame."""
        origin = round(self._origin_s / float(input_stream.time_base))
        min_pts = -_DECODER_PREROLL_S / float(input_stream.time_base)
        timeline = Timeline(self._input, self._video_stream)
        for packet in timeline.correct_audio_packets(self._demux_with_video(input_stream)):
            packet.pts = packet.dts = (packet.pts or 0) - origin
            if packet.pts + (packet.duration or 0) >= min_pts:
                yield packet

    def _demux_with_video(self, input_stream: av.AudioStream) -> Iterator[av.Packet]:
        try:
            yield from (packet for packet in self._input.demux(self._video_stream, input_stream) if packet.size)
        except av.FFmpegError as error:
            self.error_message = f"reading the audio failed: {describe_error(error)}"

    def _copy_packets(self, input_stream: av.AudioStream, output_stream: av.AudioStream) -> Iterator[av.Packet]:
        # ADTS AAC has a header in every packet, but the output containers require one header per stream.
        is_aac = input_stream.codec_context.codec.canonical_name == "aac"
        bitstream_filter = BitStreamFilterContext("aac_adtstoasc" if is_aac else "null", input_stream)
        packets = self._filter_packets(input_stream, bitstream_filter)
        if self._has_discontinuities:
            packets = _make_contiguous(packets, input_stream)
        last_pts = -math.inf
        for packet in packets:
            if (pts := packet.pts or 0) > last_pts:
                last_pts = pts
                packet.stream = output_stream
                packet.time_base = input_stream.time_base
                yield packet

    def _filter_packets(
        self, input_stream: av.AudioStream, bitstream_filter: BitStreamFilterContext
    ) -> Iterator[av.Packet]:
        for packet in self._demux_packets(input_stream):
            if (packet.pts or 0) >= -_PREROLL_PACKET_COUNT * (packet.duration or 0):
                try:
                    yield from bitstream_filter.filter(packet)
                except av.FFmpegError:
                    self.error_message = _CORRUPTION_MESSAGE

    def _transcode_packets(self, input_stream: av.AudioStream, encoder: AacEncoder) -> Iterator[av.Packet]:
        resamplers = defaultdict[object, av.AudioResampler](
            lambda: av.AudioResampler("fltp", encoder.layout, SAMPLE_RATE_HZ)
        )
        for packet in self._demux_packets(input_stream):
            try:
                for frame in packet.decode():
                    start_s = encoder.end_s if frame.time is None else frame.time
                    for chunk in resamplers[frame.format.name, frame.layout.name, frame.sample_rate].resample(frame):
                        yield from encoder.encode_samples(chunk.to_ndarray(), start_s)
            except av.FFmpegError:
                if (packet.pts or 0) >= 0:  # after a seek, the preroll can start within a frame
                    self.error_message = _CORRUPTION_MESSAGE
        yield from encoder.flush()


def _can_mux(stream: av.AudioStream, format_name: str) -> bool:
    """Return whether the container accepts the parameters of `stream`. MP4 rejects MP3 below 16 kHz, for example."""
    try:
        with av.open(io.BytesIO(), "w", format_name) as container:
            container.add_stream_from_template(stream)
            container.start_encoding()
    except av.FFmpegError, ValueError:
        return False
    return True


def _make_contiguous(packets: Iterator[av.Packet], stream: av.AudioStream) -> Iterator[av.Packet]:
    """Drop overlapping packets and fill gaps with silence, because some players ignore audio timestamps."""
    decoder = stream.codec_context
    if not decoder.frame_size or not (silence := _encode_silent_packet(stream)):
        yield from packets
        return
    tick_s = float(stream.time_base)
    duration = decoder.frame_size / decoder.sample_rate / tick_s
    tolerance = max(_MAX_SYNC_ERROR_S / tick_s, duration)
    next_pts: float | None = None
    for packet in packets:
        pts = packet.pts or 0
        next_pts = pts if next_pts is None else next_pts
        if pts < next_pts - tolerance:
            continue
        silent_count = round((pts - next_pts) / duration) if pts > next_pts + tolerance else 0
        for output_packet in itertools.chain((av.Packet(silence) for _ in range(silent_count)), [packet]):
            output_packet.pts = output_packet.dts = round(next_pts)
            output_packet.duration = round(duration)
            output_packet.is_keyframe = True
            next_pts += duration
            yield output_packet


def _encode_silent_packet(stream: av.AudioStream) -> bytes | None:
    """Return a silent packet that can be inserted into `stream`, or None if there is no encoder for its format."""
    decoder = stream.codec_context
    is_mp3 = decoder.codec.canonical_name == "mp3"
    if not is_mp3 and decoder.profile != "LC":  # the only AAC profile that FFmpeg encodes
        return None
    with suppress(av.FFmpegError):
        encoder = av.CodecContext.create("mp3" if is_mp3 else "aac", "w")
        encoder.sample_rate, encoder.layout, encoder.format = decoder.sample_rate, decoder.layout, "fltp"
        if is_mp3:
            encoder.options = {"reservoir": "0"}  # the packet must not depend on its predecessor
        samples = np.zeros((decoder.channels, _SILENCE_CHUNK_SAMPLE_COUNT), np.float32)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", decoder.layout.name)
        frame.sample_rate = decoder.sample_rate
        return bytes((encoder.encode(frame) + encoder.encode(None))[-2])  # the first packet holds the encoder's name
    return None

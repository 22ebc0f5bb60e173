"""Interprets what the decoder reports for each frame: orientation, pixel aspect ratio, bit depth and HDR."""

import av
import numpy as np

from mvface.sources.base import check_frame_size
from mvface.sources.decoded_frame import DecodedFrame, Orientation, infer_bit_depth
from mvface.sources.video.demuxer import VideoDemuxer
from mvface.sources.video.timeline import allows_discontinuities
from mvface.sources.video.tone_mapping import ToneMapper, is_hdr

# The formats in which cameras store 10, 12 or 14 bits without saying so, and their 8-bit counterparts.
_PADDED_FORMATS = {"gray16le": "gray", "gray16be": "gray", "rgb48le": "rgb24", "rgb48be": "rgb24", "gbrp16le": "rgb24"}


class FrameConverter:
    """Turns the frames of `demuxer`'s decoder into upright SDR frames with square pixels. Pass them in order.

    `orientation` lasts from one display matrix to the next, because a bitstream attaches it to only some frames.
    """

    def __init__(self, demuxer: VideoDemuxer, source_name: str) -> None:
        self._demuxer, self._source_name = demuxer, source_name
        self.orientation = Orientation()
        self._aspect_ratio = self._first_decoder_ratio = 0.0
        self._bit_depth = 8
        self._tone_mapper = ToneMapper()

    def convert_frame(self, frame: av.VideoFrame) -> DecodedFrame:
        """Return the views of `frame`, or raise `SourceError` if it is too large."""
        self.orientation = _read_orientation(frame) or self.orientation
        if frame.key_frame or not self._aspect_ratio:  # between keyframes, the decoder may have read ahead to a new one
            self._aspect_ratio = self._read_aspect_ratio()
        width_px = round(frame.width * self._aspect_ratio)
        check_frame_size(self._source_name, width_px, frame.height)
        if is_hdr(frame):
            frame = self._tone_mapper.convert_to_sdr(frame)
        elif frame.format.name in _PADDED_FORMATS and self._bit_depth < 16:
            frame = self._remove_padding(frame)
        return DecodedFrame(frame, width_px, self.orientation)

    def _read_aspect_ratio(self) -> float:
        """A container that states a ratio overrides the bitstream's, until that changes."""
        stream = self._demuxer.stream
        decoder_ratio = float(stream.codec_context.sample_aspect_ratio or 1)
        self._first_decoder_ratio = self._first_decoder_ratio or decoder_ratio
        if decoder_ratio != self._first_decoder_ratio or allows_discontinuities(self._demuxer.container):
            return decoder_ratio
        return float(stream.sample_aspect_ratio or 1)

    def _remove_padding(self, frame: av.VideoFrame) -> av.VideoFrame:
        """The depth never decreases, so that a dark scene stays dark."""
        samples = np.asarray(frame.to_ndarray(), np.uint16)
        self._bit_depth = max(self._bit_depth, infer_bit_depth(samples))
        if self._bit_depth == 16:
            return frame
        pixels = (samples >> self._bit_depth - 8).astype(np.uint8)
        return av.VideoFrame.from_ndarray(pixels, _PADDED_FORMATS[frame.format.name])


def _read_orientation(frame: av.VideoFrame) -> Orientation | None:
    """Return the transform in the display matrix of `frame`, or None if it has none."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return None
    a, b, _, c, d, *_ = memoryview(bytes(side_data)).cast("i")
    return Orientation(a * d < b * c, round(frame.rotation / 90))  # `rotation` omits a reflection

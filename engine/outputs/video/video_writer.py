"""Variable-frame-rate H.264 output that remains playable if the process is killed."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from mvface.errors import OutputError
from mvface.imaging.resize import compute_letterbox_rectangle, letterbox_image
from mvface.outputs.files.write_errors import translate_write_errors
from mvface.outputs.video.audio_muxer import AudioMuxer
from mvface.outputs.video.microphone_muxer import MicrophoneMuxer
from mvface.rendering.annotator import draw_on_planes
from mvface.rendering.primitives import DrawPrimitive
from mvface.rendering.viewport import Viewport
from mvface.sources.base import AudioTrack, ColorTags
from mvface.sources.decoded_frame import DecodedFrame, get_plane_pixels
from mvface.sources.devices.microphone import CaptureBuffer

ENCODER_OPTIONS = {
    "preset": "veryfast",
    "crf": "20",
    # With B-frames, the edit list of a fragmented file ends early and hides the last frames.
    "bf": "0",
    # x264 uses 7 MB per buffered 1080p frame, so keep the lookahead short and use slice threading.
    "x264-params": "rc-lookahead=3:sync-lookahead=0:sliced-threads=1",
}
_LIVE_ENCODER_OPTIONS = {"tune": "zerolatency", "x264-params": "sliced-threads=1"}
_FORMAT_BY_SUFFIX = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# The file is written as half-second fragments, and is converted to a regular MP4 on close.
_FRAGMENTED_MP4_OPTIONS = {"movflags": "+hybrid_fragmented+delay_moov", "frag_duration": "500000", "flush_packets": "1"}
_MATROSKA_OPTIONS = {"cluster_time_limit": "500", "flush_packets": "1"}
_TIME_BASE_S = Fraction(1, 90_000)
_KEYFRAME_INTERVAL_S = 2  # the seek granularity in a player
_MAX_GOP_RATE_HZ = 120  # caps the interval in frames if the nominal frame rate is implausible
_MAX_PENDING_FRAMES = 2  # enough that the encoder is never idle


def get_container_format(path: Path) -> str:
    """Return the FFmpeg format name for the suffix of `path`, or raise `OutputError` if it is unsupported."""
    suffix = path.suffix.lower()
    if suffix not in _FORMAT_BY_SUFFIX:
        raise OutputError(f"cannot write {path}: the video extension must be one of {', '.join(_FORMAT_BY_SUFFIX)}")
    return _FORMAT_BY_SUFFIX[suffix]


class VideoWriter:
    """Draws overlays on frames and encodes them on a background thread.

    Args:
        path: The file to write. Its suffix selects the container.
        rate_hz: Nominal frame rate.
        color_tags: The source's color metadata, so that players display both alike. None for BT.709.
        audio_track: A file's audio to copy, or a microphone's samples to encode, if any.
        is_live: Whether to encode each frame immediately, without buffering.
        partial_path: The file to write instead of `path`, if any. Errors still name `path`.

    Attributes:
        audio_end_s: If it is after the last frame, `close` keeps a file's audio until then.

    Raises:
        OutputError: The file cannot be opened, written or finalized.
    """

    def __init__(
        self,
        path: Path,
        rate_hz: float,
        color_tags: ColorTags | None = None,
        audio_track: AudioTrack | CaptureBuffer | None = None,
        is_live: bool = False,
        partial_path: Path | None = None,
    ) -> None:
        self.audio_end_s = 0.0
        self._path = path
        self._size_px: tuple[int, int] | None = None  # of the first image
        self._color_tags = color_tags or ColorTags()
        self._is_live = is_live
        rate = Fraction(rate_hz).limit_denominator(1001)
        gop_size = max(round(_KEYFRAME_INTERVAL_S * min(rate_hz, _MAX_GOP_RATE_HZ)), 1)
        encoder_options = ENCODER_OPTIONS | {"g": str(gop_size)} | (_LIVE_ENCODER_OPTIONS if is_live else {})
        format_name = get_container_format(path)
        options = _MATROSKA_OPTIONS if format_name == "matroska" else _FRAGMENTED_MP4_OPTIONS
        self._audio: AudioMuxer | MicrophoneMuxer | None = None
        with translate_write_errors(path), ExitStack() as stack:
            url = f"file:{partial_path or path}"
            self._container = stack.enter_context(av.open(url, "w", format_name, container_options=options))
            self._stream = self._container.add_stream("libx264", rate, encoder_options, time_base=_TIME_BASE_S)
            if isinstance(audio_track, CaptureBuffer):
                self._audio = MicrophoneMuxer(audio_track, self._container)
            elif audio_track:
                self._audio = stack.enter_context(closing(AudioMuxer(audio_track, self._container)))
            self._resources = stack.pop_all()
        encoder = self._stream.codec_context
        encoder.pix_fmt = "yuv420p"
        encoder.color_range = ColorRange.MPEG
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = self._color_tags
        self._reformatter = VideoReformatter()
        self._period_s = 1 / rate
        self._last_pts = -1
        self._executor = ThreadPoolExecutor(1, "mvface encoding")  # encodes while the next frame is drawn
        self._pending: deque[Future[None]] = deque()
        self._frame_pool: deque[av.VideoFrame] = deque()  # reused: allocating a frame costs more than filling it

    @property
    def audio_error(self) -> str:
        """Why some or all of a file's audio was not written, or an empty string."""
        return self._audio.error_message if isinstance(self._audio, AudioMuxer) else ""

    def compute_viewport(self, size_px: tuple[int, int]) -> Viewport | None:
        """Return where `write` puts an image of `size_px` (width, height), or None if it needs no scaling."""
        if self._size_px is None or size_px == self._size_px:
            return None
        left_px, top_px, width_px, height_px = compute_letterbox_rectangle(size_px, self._size_px)
        return Viewport(left_px - 0.5, top_px - 0.5, width_px, height_px)  # the origin is the first pixel's center

    def write(
        self,
        image: np.ndarray | DecodedFrame,
        time_s: float,
        primitives: Sequence[DrawPrimitive] = (),
        captured_s: float = 0.0,
    ) -> None:
        """Append one frame.

        Args:
            image: A BGR array or a decoded frame; it is not modified. The first one sets the video's size, and one
                of another size is scaled to fit between black borders.
            time_s: Presentation timestamp.
            primitives: The overlay to draw, in the video's coordinates.
            captured_s: The value of `time.perf_counter()` when the frame arrived. It synchronizes a microphone.
        """
        height_px, width_px = (image if isinstance(image, np.ndarray) else image.tracking_image).shape[:2]
        self._size_px = self._size_px or (width_px, height_px)
        if self._size_px != (width_px, height_px):
            image = letterbox_image(image if isinstance(image, np.ndarray) else image.bgr, self._size_px)
        if isinstance(image, DecodedFrame) and (planes := image.get_yuv420_planes()):
            frame = self._copy_planes(planes)
        else:
            frame = self._convert_bgr(image if isinstance(image, np.ndarray) else image.bgr)
        draw_on_planes([get_plane_pixels(plane) for plane in frame.planes], primitives, self._color_tags)
        if self._last_pts < 0:
            self._stream.codec_context.width = frame.width
            self._stream.codec_context.height = frame.height
        self._last_pts = max(round(time_s / _TIME_BASE_S), self._last_pts + 1)
        frame.pts = self._last_pts
        frame.time_base = _TIME_BASE_S
        self._pending.append(self._executor.submit(self._encode_with_audio, frame, time_s, captured_s))
        self._wait_for_encoder(0 if self._is_live else _MAX_PENDING_FRAMES)

    def close(self) -> None:
        """Flush the encoder and finalize the file."""
        with translate_write_errors(self._path), self._resources:
            self._executor.shutdown()
            self._wait_for_encoder(0)
            if self._last_pts >= 0:
                self._encode_frame(None)
                if self._audio:
                    video_end_s = float(self._last_pts * _TIME_BASE_S + self._period_s)
                    is_from_file = isinstance(self._audio, AudioMuxer)
                    self._audio.finish(max(video_end_s, self.audio_end_s) if is_from_file else video_end_s)

    def _copy_planes(self, planes: list[np.ndarray]) -> av.VideoFrame:
        """Return a copy to draw on. The decoder still uses the original as a reference frame."""
        if len(self._frame_pool) <= _MAX_PENDING_FRAMES:
            height_px, width_px = planes[0].shape
            self._frame_pool.append(av.VideoFrame(width_px, height_px, "yuv420p"))
        self._frame_pool.rotate()
        frame = self._frame_pool[0]
        for plane, pixels in zip(frame.planes, planes, strict=True):
            get_plane_pixels(plane)[:] = pixels
        return frame

    def _convert_bgr(self, image: np.ndarray) -> av.VideoFrame:
        # yuv420p requires even dimensions. Padding, unlike scaling, preserves the coordinates in the CSV.
        row_padding, column_padding = image.shape[0] % 2, image.shape[1] % 2
        if row_padding or column_padding:
            image = np.pad(image, ((0, row_padding), (0, column_padding), (0, 0)), "edge")
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="bgr24")
        frame.colorspace, frame.color_primaries, frame.color_trc = self._color_tags
        return self._reformatter.reformat(frame, format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1)

    def _wait_for_encoder(self, max_pending_count: int) -> None:
        """Block until at most `max_pending_count` frames are pending. Each encoder error is raised once."""
        while len(self._pending) > max_pending_count:
            self._pending.popleft().result()

    def _encode_with_audio(self, frame: av.VideoFrame, time_s: float, captured_s: float) -> None:
        with translate_write_errors(self._path):
            self._encode_frame(frame)
            if self._audio:
                self._audio.mux_until(time_s, captured_s)

    def _encode_frame(self, frame: av.VideoFrame | None) -> None:
        """Encode and mux `frame`. None flushes the encoder."""
        for packet in self._stream.encode(frame):
            # Without a duration, players never display the last frame.
            packet.duration = round(self._period_s / (packet.time_base or _TIME_BASE_S))
            self._container.mux(packet)

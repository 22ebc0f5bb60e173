"""HLS: delivers a live stream's frames once each in real time, and measures the frames that are missing."""

import time
from collections import defaultdict, deque

import av

_MAX_LAG_S = 1.0  # beyond this lag, keep the added latency as a buffer instead of catching up
_CATCH_UP_SPEED = 1.25  # a burst would be dropped, because a live source keeps only its newest frame
_MAX_DELAY_S = 1.0  # per frame, so that a gap in the timestamps is not replayed as a stall
_HISTORY_PACKET_COUNT = 4096
_MIN_GAP_S = 0.3


class Pacer:
    """Computes when each frame is due."""

    def __init__(self) -> None:
        self._last_time_s: float | None = None
        self._due_s = 0.0  # the clock time of the previous frame, without lag
        self._delivery_s = 0.0  # its actual clock time

    def compute_delay_s(self, time_s: float) -> float:
        """Return how long to wait before delivering the frame with the timestamp `time_s`."""
        now_s = time.perf_counter()
        interval_s = 0.0 if self._last_time_s is None else min(time_s - self._last_time_s, _MAX_DELAY_S)
        self._due_s += interval_s
        if self._last_time_s is None or now_s - self._due_s > _MAX_LAG_S:
            self._due_s = now_s
        self._last_time_s = time_s
        self._delivery_s = max(now_s, self._due_s, self._delivery_s + interval_s / _CATCH_UP_SPEED)
        return self._delivery_s - now_s


class PacketHistory:
    """Recognizes the packets that a reconnection repeats, because it starts several segments before the live edge."""

    def __init__(self) -> None:
        self._keys = deque[tuple[int | None, int]](maxlen=_HISTORY_PACKET_COUNT)
        self._repeatable_keys: set[tuple[int | None, int]] = set()

    def start_connection(self) -> None:
        """Treat the packets so far as those of an earlier connection."""
        self._repeatable_keys = set(self._keys)

    def add_packet(self, packet: av.Packet) -> bool:
        """Record `packet`. Return False if an earlier connection delivered it."""
        key = packet.pts, packet.size
        if key in self._repeatable_keys:
            return False
        self._repeatable_keys.clear()
        self._keys.append(key)
        return True


class CoverageMeter:
    """Sums the time that packets cover. FFmpeg skips a segment that is not valid, and reports no error."""

    def __init__(self) -> None:
        self._covered_s = defaultdict[int, float](float)  # by stream index
        self._ends_s: dict[int, float] = {}

    def add_packet(self, packet: av.Packet) -> None:
        """Count `packet`, and the interval before it unless that is a jump to a keyframe, which starts a segment."""
        if packet.dts is None:
            return
        start_s, duration_s = (float(ticks * packet.time_base) for ticks in (packet.dts, packet.duration or 0))
        interval_s = start_s - self._ends_s.get(packet.stream_index, start_s)
        is_jump = packet.is_keyframe and abs(interval_s) > _MIN_GAP_S
        self._covered_s[packet.stream_index] += duration_s + (0 if is_jump else interval_s)
        self._ends_s[packet.stream_index] = start_s + duration_s

    def get_covered_s(self) -> float:
        """Return the time that the longest stream covers."""
        return max(self._covered_s.values(), default=0.0)

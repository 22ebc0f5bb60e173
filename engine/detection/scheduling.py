"""Rate-limits the detector's pyramid levels, so that an empty scene is cheap at any frame size."""

import math

import numpy as np

from mvface.detection.detector import get_pyramid_levels

# The scan rate of each level. At 640x480 the finest level is scanned four times a second in a file, and twice live.
_FILE_LEVEL_PIXELS_PER_S = 320_000
_LIVE_LEVEL_PIXELS_PER_S = 160_000
_MIN_INTERVAL_S = 0.09  # every third frame at 30 fps
_LOW_RATE_INTERVAL_S = 0.39  # every twelfth. Also the maximum interval of any level, unless the source is live


class DetectionScheduler:
    """Records when each pyramid level was last scanned. Only if `is_live` does a large frame delay detection."""

    def __init__(self, is_live: bool) -> None:
        self._max_interval_s = math.inf if is_live else _LOW_RATE_INTERVAL_S
        self._pixels_per_s = _LIVE_LEVEL_PIXELS_PER_S if is_live else _FILE_LEVEL_PIXELS_PER_S
        self._scan_times_s: dict[int, float] = {}
        self._last_scan_s = -math.inf

    def is_scan_possible(self, time_s: float, is_low_rate: bool) -> bool:
        """Return whether the minimum interval since the last scan of any level has passed at `time_s`."""
        return time_s - self._last_scan_s >= (_LOW_RATE_INTERVAL_S if is_low_rate else _MIN_INTERVAL_S)

    def take_due_levels(self, image: np.ndarray, time_s: float, is_low_rate: bool, min_face_px: float) -> range:
        """Return the levels to scan now, from the finest that is due to the coarsest, and mark them as scanned.

        With `is_low_rate` even the coarse levels are seldom due. Levels for faces under `min_face_px` are skipped.
        """
        if not self.is_scan_possible(time_s, is_low_rate):
            return range(0)
        levels = get_pyramid_levels(image, min_face_px)
        for level in levels:
            interval_s = min(image.shape[0] * image.shape[1] / 4**level / self._pixels_per_s, self._max_interval_s)
            if time_s - self._scan_times_s.get(level, -math.inf) >= interval_s:
                self._scan_times_s |= dict.fromkeys(range(level, levels.stop), time_s)
                self._last_scan_s = time_s
                return range(level, levels.stop)
        if not levels:  # otherwise every later frame would repeat this check
            self._last_scan_s = time_s
        return range(0)

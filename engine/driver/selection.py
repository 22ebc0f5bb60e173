"""Selects the driver among the tracked faces.

Evidence accumulates per seat, a position in the image, so it survives absences and changes of face id.
"""

import math
from dataclasses import dataclass, field

from mvface.driver.state import DriverChoice
from mvface.face import Face
from mvface.geometry.landmarks import get_center_and_size

_AVERAGING_TIME_S = 30.0  # long, so that a passenger who leans forward stays a passenger
_SEAT_EXPIRY_S = 60.0
_MAX_SEAT_DISTANCE_RATIO = 1.5  # relative to the seat's face size
_MIN_SAME_ROW_SIZE_RATIO = 0.6  # a smaller face is in a rear seat, or is a picture
_MIN_SIZE_RATIO_TO_SWITCH = 1.15
_MIN_EVIDENCE_S = 0.4
_EVIDENCE_PER_DRIVER_TIME = 0.05  # the longer a driver has been observed, the more evidence replaces them
_RELOCATION_S = 2.0
_MAX_OPPOSITE_SIDE_TANGENT = 0.15  # a lone face this far into the other half of the image is the passenger


@dataclass(eq=False)
class _Seat:
    face: Face
    location: tuple[float, float, float]  # the last center x, center y and size, in pixels
    mean_location: tuple[float, ...]
    last_seen_s: float
    observed_s: float = 0.0
    neighbors: set[_Seat] = field(default_factory=set)  # occupied at the same time, and so by other people

    @property
    def size_px(self) -> float:
        return self.mean_location[2]


class DriverSelector:
    """Follows one person by `choice`, which is `DriverMonitor`'s `driver`, and reconsiders in every frame."""

    def __init__(self, choice: DriverChoice = "auto") -> None:
        self._choice = choice
        self._seats: list[_Seat] = []
        self._driver: _Seat | None = None
        self._previous_time_s = math.inf

    def select_driver(self, faces: list[Face], time_s: float) -> tuple[Face | None, bool]:
        """Return the driver among the `faces` at `time_s` (None if absent), and whether they replace another person."""
        occupied = self._update_seats(faces, time_s)
        previous = self._driver
        candidates = [seat for seat in occupied if seat is not previous and self._is_eligible(seat)]
        if previous:
            candidates = [seat for seat in candidates if self._should_replace(previous, seat, time_s)]
        if candidates:
            min_size_px = _MIN_SAME_ROW_SIZE_RATIO * max(seat.size_px for seat in candidates)
            if self._choice in ("left", "right"):
                candidates = [seat for seat in candidates if seat.size_px >= min_size_px]
            self._driver = max(candidates, key=self._rank_seat)
        face = self._driver.face if self._driver and self._driver in occupied else None
        return face, previous is not None and self._driver is not previous

    def _update_seats(self, faces: list[Face], time_s: float) -> list[_Seat]:
        """Assign each face to a seat, and return those seats."""
        elapsed_s, self._previous_time_s = max(time_s - self._previous_time_s, 0), time_s
        face_ids = {face.id for face in faces}
        vacant = [seat for seat in self._seats if seat.face.id not in face_ids]
        seats_by_id = {seat.face.id: seat for seat in self._seats}
        occupied = []
        for face in faces:
            location = get_center_and_size(face.box)
            seat = seats_by_id.get(face.id) or _take_nearest_seat(vacant, location)
            if seat is None:
                seat = _Seat(face, location, location, time_s)
                self._seats.append(seat)
            elif elapsed_s:
                seat.observed_s += elapsed_s
                gain = min(elapsed_s / min(seat.observed_s + elapsed_s, _AVERAGING_TIME_S), 1)
                seat.mean_location = tuple(
                    [a + gain * (b - a) for a, b in zip(seat.mean_location, location, strict=True)]
                )
            seat.face, seat.location, seat.last_seen_s = face, location, time_s
            occupied.append(seat)
        for seat in vacant:
            if seat is not self._driver and abs(time_s - seat.last_seen_s) > _SEAT_EXPIRY_S:
                self._seats.remove(seat)
                for neighbor in seat.neighbors:
                    neighbor.neighbors.discard(seat)
        for seat in occupied:
            seat.neighbors.update(other for other in occupied if other is not seat)
        return occupied

    def _is_eligible(self, seat: _Seat) -> bool:
        if self._choice == "auto":
            return True
        if isinstance(self._choice, tuple):
            return math.dist(seat.location[:2], self._choice) < _MAX_SEAT_DISTANCE_RATIO * seat.size_px
        x_mm, _, z_mm = seat.face.raw_position_mm
        return bool(seat.neighbors) or (x_mm if self._choice == "left" else -x_mm) < _MAX_OPPOSITE_SIDE_TANGENT * z_mm

    def _rank_seat(self, seat: _Seat) -> float:
        if isinstance(self._choice, tuple):
            return -math.dist(seat.mean_location[:2], self._choice)
        return {"auto": seat.size_px, "left": -seat.mean_location[0], "right": seat.mean_location[0]}[self._choice]

    def _should_replace(self, driver: _Seat, seat: _Seat, time_s: float) -> bool:
        if seat.observed_s < _MIN_EVIDENCE_S:
            return False
        if not isinstance(self._choice, tuple):
            if seat.size_px < _MIN_SAME_ROW_SIZE_RATIO * driver.size_px:
                return False
            if driver.size_px < _MIN_SAME_ROW_SIZE_RATIO * seat.size_px:
                return True
        if seat not in driver.neighbors and time_s - driver.last_seen_s > _RELOCATION_S:
            return True  # probably the same person, after the camera moved
        if self._choice != "auto":
            return self._rank_seat(seat) > self._rank_seat(driver)
        has_evidence = seat.observed_s >= min(_EVIDENCE_PER_DRIVER_TIME * driver.observed_s, _AVERAGING_TIME_S)
        return has_evidence and seat.size_px > _MIN_SIZE_RATIO_TO_SWITCH * driver.size_px


def _take_nearest_seat(vacant: list[_Seat], location: tuple[float, float, float]) -> _Seat | None:
    """Remove and return the seat in `vacant` that matches the position and the size in `location`, if any."""
    size_px = location[2]
    matches = [
        seat
        for seat in vacant
        if math.dist(seat.location[:2], location[:2]) < _MAX_SEAT_DISTANCE_RATIO * seat.size_px
        and min(seat.size_px, size_px) > _MIN_SAME_ROW_SIZE_RATIO * max(seat.size_px, size_px)
    ]
    seat = min(matches, key=lambda seat: math.dist(seat.location, location), default=None)
    if seat:
        vacant.remove(seat)
    return seat

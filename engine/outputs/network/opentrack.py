"""Sends head pose to opentrack's "UDP over network" input."""

import socket
import struct
from contextlib import suppress

from mvface.errors import OutputError
from mvface.face import Face
from mvface.geometry.rotation import compute_opentrack_angles_deg


class OpentrackSender:
    """A non-blocking UDP sender to `host` and `port`. Raises `OutputError` if `host` cannot be resolved."""

    def __init__(self, host: str, port: int) -> None:
        try:
            candidates = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise OutputError(f"cannot send to {host}:{port}: the host name cannot be resolved") from error
        # opentrack prefers IPv4, which has the lowest address family value.
        family, socket_type, _, _, address = min(candidates, key=lambda candidate: candidate[0])
        self._address = tuple(address)
        self._socket = socket.socket(family, socket_type)
        self._socket.setblocking(False)

    def send_pose(self, face: Face) -> None:
        """Send the position and rotation of `face` in one datagram."""
        x_mm, y_mm, z_mm = face.position_mm
        angles_deg = compute_opentrack_angles_deg(face.pose, face.position_mm)
        packet = struct.pack("<6d", x_mm / 10, -y_mm / 10, z_mm / 10, *angles_deg)  # centimeters, with y up
        with suppress(OSError):  # the next frame's pose supersedes one that could not be sent
            self._socket.sendto(packet, self._address)

    def close(self) -> None:
        """Close the socket."""
        self._socket.close()

"""Sends head pose to opentrack's "UDP over network" input."""

import socket
import struct
from contextlib import suppress

from mvface.errors import OutputError
from mvface.geometry.rotation import compute_opentrack_angles_deg
from mvface.outputs.sink import Sink, SinkContext
from mvface.result import Result


class OpentrackSink(Sink):
    """Sends one datagram for each frame with a face, without blocking."""

    def __init__(self, address: tuple[str, int], context: SinkContext) -> None:
        host, port = address
        try:
            candidates = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise OutputError(f"cannot send to {host}:{port}: the host name cannot be resolved") from error
        # opentrack prefers IPv4, which has the lowest address family value.
        family, socket_type, _, _, resolved = min(candidates, key=lambda candidate: candidate[0])
        self._address = tuple(resolved)
        self._socket = socket.socket(family, socket_type)
        self._socket.setblocking(False)

    def write_result(self, result: Result) -> None:
        if not result.faces:
            return
        face = result.faces[0]
        x_mm, y_mm, z_mm = face.position_mm
        angles_deg = compute_opentrack_angles_deg(face.pose, face.position_mm)
        packet = struct.pack("<6d", x_mm / 10, -y_mm / 10, z_mm / 10, *angles_deg)  # centimeters, with y up
        with suppress(OSError):  # the next frame's pose supersedes one that could not be sent
            self._socket.sendto(packet, self._address)

    def close(self) -> None:
        self._socket.close()

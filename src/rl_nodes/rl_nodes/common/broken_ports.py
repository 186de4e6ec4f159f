"""Removes the shared-memory ports that Fast DDS would wait on for ever.

A process that is killed while it creates a port leaves a file that is never finished. Until the
next reboot, every participant that opens that port then hangs, without a message.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

_PORTS = Path("/dev/shm")
_FINISHED = 2  # a segment's first word, in Boost.Interprocess; 0 and 1 mean "being made"
_MAKING_SECONDS = 1.0  # a living process needs less than a millisecond


def _is_unfinished(port: Path) -> bool:
    try:
        with port.open("rb") as file:
            return int.from_bytes(file.read(4), sys.byteorder) < _FINISHED
    except OSError:  # gone meanwhile, or closed to us and so to our participant
        return False


def remove_broken_ports() -> None:
    """Remove them. Call this before a process creates its first node."""
    if suspects := list(filter(_is_unfinished, _PORTS.glob("fastrtps_port*[0-9]"))):
        time.sleep(_MAKING_SECONDS)
        for port in filter(_is_unfinished, suspects):
            with suppress(OSError):  # another node was quicker, or it is another user's
                port.unlink()

"""Unpacks what bags compress, within a limit. The sizes that a bag states are never trusted."""

import bz2
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import lz4.frame  # type: ignore[import-untyped]
import zstandard

from rl_core.contracts.errors import InputError

MAX_RECORD_BYTES = 2**30
# A blank picture shrinks without bound, so up to this size any ratio is allowed.
_ALWAYS_ALLOWED = 2**28
_MAX_RATIO = 1000
_RATIO_LIMIT = "256 MiB and 1,000 times its packed size"
_BLOCK = 2**23  # holds a usual chunk whole, which is then unpacked only once

_OPENERS: dict[str, Callable[[io.BytesIO], IO[bytes]]] = {
    "zstd": zstandard.open,
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


def _limit(packed_bytes: int) -> int:
    return max(_ALWAYS_ALLOWED, _MAX_RATIO * packed_bytes)


def _is_longer(stream: IO[bytes], limit: int) -> bool:
    """Count without keeping, so that a refusal takes no memory."""
    while limit >= 0 and (block := stream.read(_BLOCK)):
        limit -= len(block)
    return limit < 0


def unpack(packed: bytes, compression: str, what: str) -> bytes:
    """Return a chunk or a message. Damage raises `ValueError`, and excess `InputError`."""
    if compression in ("", "none"):
        return packed
    if compression not in _OPENERS:
        raise ValueError(f"{compression!r} is no known compression")
    limit = min(_limit(len(packed)), MAX_RECORD_BYTES)
    try:
        with _OPENERS[compression](io.BytesIO(packed)) as stream:
            first = stream.read(_BLOCK)
            if len(first) < _BLOCK:
                return first
            if _is_longer(stream, limit - _BLOCK):
                raise InputError(
                    f"{what} unpacks to over the limit of 1 GiB, or of {_RATIO_LIMIT}. "
                    "Record it again, with smaller chunks or pictures."
                )
        with _OPENERS[compression](io.BytesIO(packed)) as stream:
            return stream.read()
    except (zstandard.ZstdError, RuntimeError, OSError, EOFError) as error:  # lz4's and bz2's too
        raise ValueError(f"its {compression} data is damaged") from error


class ChunkUnpacker:
    """Unpacks the chunks of one file. Their sum is limited too, or many small ones would pass."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._left = _limit(path.stat().st_size)  # bytes

    def __call__(self, packed: bytes, compression: str) -> bytes:
        """Return a chunk, as `unpack` does."""
        data = unpack(packed, compression, f"A chunk of {self._path}")
        self._left -= len(data)
        if self._left < 0:
            raise InputError(
                f"{self._path} unpacks to over the limit of {_RATIO_LIMIT}. "
                "Record it again without compression."
            )
        return data


def open_part(path: Path) -> IO[bytes]:
    """Open a file of a bag, which may be a .zstd one."""
    if path.suffix.lower() != ".zstd":
        return path.open("rb")
    # Damage is left to the reader, which keeps what comes before it.
    with suppress(zstandard.ZstdError), zstandard.open(path) as stream:
        if _is_longer(stream, _limit(path.stat().st_size)):
            raise InputError(
                f"{path} unpacks to over the limit of {_RATIO_LIMIT}. "
                "If you trust it, replace it by what `zstd -d` makes of it."
            )
    file: IO[bytes] = zstandard.open(path)
    return file

"""Turns a spectator's pictures into a small animation."""

import io
from itertools import pairwise

from PIL import Image

from rl_core.contracts.data import Array

MAX_SIDE = 480  # pixels
MAX_FRAMES = 300
MAX_SECONDS = 30.0  # longer videos play faster
_SHORTEST_FRAME_MS = 20  # browsers slow anything shorter down to 100 ms
_LAST_FRAME_MS = 1500


class VideoRecorder:
    """A `Spectator` whose memory is bounded: when it is full, it keeps every second frame."""

    def __init__(self) -> None:
        self._frames: list[tuple[float, Image.Image]] = []  # with the second at which each shows
        self._newest: tuple[float, Image.Image] | None = None
        self._seconds = 0.0
        self._seen = 0
        self._stride = 1

    def __call__(self, picture: Array, seconds: float) -> None:
        """Take a picture, (H, W, 3) uint8 RGB, and the seconds since the last one."""
        image = Image.fromarray(picture)
        image.thumbnail((MAX_SIDE, MAX_SIDE))
        self._seconds += seconds
        self._newest = (self._seconds, image)
        if self._seen % self._stride == 0:
            self._frames.append(self._newest)
        self._seen += 1
        if len(self._frames) > MAX_FRAMES:
            self._frames = self._frames[::2]
            self._stride *= 2

    def encode(self) -> bytes | None:
        """Return a looping WebP animation, or None if it got no picture."""
        if self._newest is None:
            return None
        frames = [frame for frame in self._frames if frame is not self._newest] + [self._newest]
        times, images = zip(*frames, strict=True)
        speed = max(1.0, self._seconds / MAX_SECONDS)
        durations = [
            max(_SHORTEST_FRAME_MS, round(1000 * (end - start) / speed))
            for start, end in pairwise(times)
        ]
        content = io.BytesIO()
        images[0].save(
            content,
            "WEBP",
            save_all=True,
            append_images=images[1:],
            duration=[*durations, _LAST_FRAME_MS],
            quality=70,
            method=2,
        )
        return content.getvalue()

"""How a world's triangles look: their colours, and their textures at every size."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from rl_core.contracts.data import Array
from rl_core.geometry.mesh_files import Piece

SIDE = 512  # texels, to which every texture is resized
PLAIN = -1  # in place of a texture's number
_GREY = 180


class Surfaces(NamedTuple):
    """The look of T triangles."""

    colors: Array  # (T, 3) uint8, of those that are plain
    textures: Array  # (T,) int32: each one's number in `mipmaps`, or `PLAIN`
    uv: Array  # (T, 3, 2) float32, with v upward
    # (N, 2 SIDE, SIDE, 3) uint8. A copy of side s fills s rows from row s, and s columns.
    mipmaps: Array


def _mipmap(texture: Path | Image.Image) -> Array | None:
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        if isinstance(texture, Path):
            with Image.open(texture) as image:
                return _mipmap(image)
        texels = np.asarray(texture.convert("RGB"))[::-1]
        mipmap = np.zeros((2 * SIDE, SIDE, 3), np.uint8)
        for side in SIDE >> np.arange(SIDE.bit_length()):
            texels = cv2.resize(texels, (side, side), interpolation=cv2.INTER_AREA)
            mipmap[side : 2 * side, :side] = texels
        return mipmap
    return None


def surfaces_of(pieces: Sequence[Piece]) -> tuple[Surfaces, list[str]]:
    """Return the look of the pieces' triangles, and the names of the textures that are lost."""
    numbers: dict[object, int] = {}
    mipmaps: list[Array] = []
    lost = []
    colors, textures, uv = [], [], []
    for piece in pieces:
        count = len(piece.triangles)
        texture = piece.texture
        key = texture if isinstance(texture, Path) else id(texture)
        if texture is not None and key not in numbers:
            if (mipmap := _mipmap(texture)) is None:
                numbers[key] = PLAIN
                lost.append(texture.name if isinstance(texture, Path) else piece.material)
            else:
                numbers[key] = len(mipmaps)
                mipmaps.append(mipmap)
        number = numbers.get(key, PLAIN)
        # Exporters leave the colour under a texture black.
        has_color = piece.colors is not None and texture is None
        colors.append(np.broadcast_to(piece.colors if has_color else _GREY, (count, 3)))  # type: ignore[arg-type]
        textures.append(np.full(count, number))
        uv.append(np.zeros((count, 3, 2)) if piece.uv is None else np.nan_to_num(piece.uv))
    surfaces = Surfaces(
        np.concatenate(colors).astype(np.uint8),
        np.concatenate(textures, dtype=np.int32),
        np.concatenate(uv, dtype=np.float32),
        np.array(mipmaps, np.uint8).reshape(-1, 2 * SIDE, SIDE, 3),
    )
    return surfaces, sorted(set(lost))
